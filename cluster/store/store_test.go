package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/fsm"
)

const (
	snapshotIndex = 30
	lastIndex     = 60
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Folder {
	t.Helper()
	f, err := Open(dir, Hooks{})
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func payload(index uint64) []byte { return bytes.Repeat(fmt.Appendf(nil, "entry %d;", index), 30) }

func addSnapshot(t *testing.T, f *Folder, index, term uint64) {
	t.Helper()
	_, addresses := raft.NewInmemTransport("")
	configuration := raft.Configuration{Servers: []raft.Server{{ID: "one", Address: "s1/one/127.0.0.1:1"}}}
	sink, err := f.Snapshots().Create(raft.SnapshotVersionMax, index, term, configuration, 1, addresses)
	must(t, err)
	_, err = sink.Write(payload(0))
	must(t, errors.Join(err, sink.Close()))
}

// filled returns a closed folder with a vote, a snapshot and a log.
func filled(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	f := open(t, dir)
	must(t, f.UpdateIdentity(func(identity *Identity) { identity.Cluster = "cluster" }))
	must(t, errors.Join(f.Stable().SetUint64(termKey, 2), f.Stable().SetUint64(voteTermKey, 2), f.Stable().Set(candidateKey, []byte("one"))))
	var entries []*raft.Log
	for index := uint64(1); index <= lastIndex; index++ {
		entries = append(entries, &raft.Log{Index: index, Term: 2, Data: payload(index)})
	}
	must(t, f.Logs().StoreLogs(entries))
	addSnapshot(t, f, snapshotIndex, 2)
	must(t, errors.Join(f.Compact(snapshotIndex), f.Close()))
	return dir
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func file(t *testing.T, dir, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(filepath.Join(dir, dataName, pattern))
	if err != nil || len(matches) != 1 {
		t.Fatalf("%s matches %v: %v", pattern, matches, err)
	}
	return matches[0]
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o600))
}

// intact says what a folder has lost of what filled put in it.
func intact(f *Folder) error {
	for index := uint64(snapshotIndex); index <= lastIndex; index++ {
		var entry raft.Log
		if err := f.Logs().GetLog(index, &entry); err != nil || !bytes.Equal(entry.Data, payload(index)) || entry.Term != 2 {
			return fmt.Errorf("entry %d: %w", index, err)
		}
	}
	term, _ := f.Stable().GetUint64(termKey)
	voteTerm, _ := f.Stable().GetUint64(voteTermKey)
	vote, _ := f.Stable().Get(candidateKey)
	if term != 2 || voteTerm != 2 || string(vote) != "one" || f.Identity().Cluster != "cluster" || f.Snapshot().Index != snapshotIndex {
		return errors.New("the vote, the identity or the snapshot")
	}
	return nil
}

func TestAFolderKeepsItsIdentityAndIsUsedByOneProcess(t *testing.T) {
	dir := filled(t)
	f := open(t, dir)
	must(t, intact(f))
	if _, err := Open(dir, Hooks{}); err == nil || !strings.Contains(err.Error(), "in use by another process") {
		t.Errorf("a second Open got %v", err)
	}
	must(t, f.Close())
	if again := open(t, dir).Identity(); again != f.Identity() || again.Server == open(t, t.TempDir()).Identity().Server {
		t.Errorf("the identity went from %v to %v, or is not unique", f.Identity(), again)
	}
}

func TestADamagedFolderIsRefused(t *testing.T) {
	original := filled(t)
	replace := func(old, new string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(new)) }
	}
	flip := func(at int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[at] ^= 1
			return data
		}
	}
	cut := func(size int) func([]byte) []byte { return func(data []byte) []byte { return data[:size] } }
	for name, damage := range map[string]struct {
		file   string
		change func([]byte) []byte // nil deletes it
	}{
		"log missing":                 {logName, nil},
		"log empty":                   {logName, cut(0)},
		"log cut in its header":       {logName, cut(100)},
		"log cut short":               {logName, cut(4 * os.Getpagesize())},
		"first header":                {logName, flip(64)},
		"second header":               {logName, flip(os.Getpagesize() + 64)},
		"pages zeroed":                {logName, func(data []byte) []byte { clear(data[2*os.Getpagesize():]); return data }},
		"an entry":                    {logName, replace("entry 45;", "entry 54;")},
		"the identity":                {logName, replace(`"cluster"}`, `"clustex"}`)},
		"the key of the vote":         {logName, replace("LastVoteCand", "LastVoteCanf")},
		"journal missing":             {journalName, nil},
		"format missing":              {formatName, nil},
		"format garbled":              {formatName, cut(0)},
		"snapshot missing":            {"snapshots/*", nil},
		"snapshot cut short":          {"snapshots/*/state.bin", cut(10)},
		"snapshot changed":            {"snapshots/*/state.bin", flip(10)},
		"description cut short":       {"snapshots/*/meta.json", cut(10)},
		"description's index":         {"snapshots/*/meta.json", replace(`"Index":30`, `"Index":38`)},
		"description's configuration": {"snapshots/*/meta.json", replace(`"ID":"one"`, `"ID":"onf"`)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, original)
			if path := file(t, dir, damage.file); damage.change == nil {
				must(t, os.RemoveAll(path))
			} else {
				edit(t, path, damage.change)
			}
			// Twice, since the first try must not paper over the damage.
			for range 2 {
				f, err := Open(dir, Hooks{})
				if err == nil {
					_ = f.Close()
				}
				if err == nil || !strings.Contains(err.Error(), "is damaged") || !strings.Contains(err.Error(), "move the folder away") {
					t.Fatalf("Open got %v", err)
				}
			}
		})
	}
}

// A changed byte may fall in a free page, and then does no harm.
func TestNoChangedByteGoesUnnoticed(t *testing.T) {
	original := filled(t)
	pristine, err := os.ReadFile(file(t, original, logName))
	must(t, err)
	dir, refused := copyOf(t, original), 0
	used := len(bytes.TrimRight(pristine, "\x00"))
	for page := 0; page < used; page += os.Getpagesize() {
		// The page's id, kind, count and length, its first elements, and its content.
		for _, offset := range []int{0, 8, 10, 12, 15, 16, 20, 23, 24, 28, 36, 150, 1000} {
			changed := bytes.Clone(pristine)
			changed[page+offset] ^= 0x11
			// A new file, since bolt keeps its lock on one that made it panic.
			must(t, os.Remove(file(t, dir, logName)))
			must(t, os.WriteFile(filepath.Join(dir, dataName, logName), changed, 0o600))
			f, err := Open(dir, Hooks{})
			if err != nil {
				refused++
				continue
			}
			if err := errors.Join(intact(f), f.Close()); err != nil {
				t.Errorf("byte %d of page %d: opened, and lost %v", offset, page/os.Getpagesize(), err)
			}
		}
	}
	if refused == 0 {
		t.Error("no change was refused")
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := filled(t)
	must(t, os.WriteFile(file(t, dir, formatName), fmt.Appendln(nil, fsm.Format+1), 0o600))
	if _, err := Open(dir, Hooks{}); err == nil || !strings.Contains(err.Error(), "run the newer release") {
		t.Fatalf("Open got %v", err)
	}
}

func TestOpenFinishesTheInstallationOfASnapshot(t *testing.T) {
	for _, index := range []uint64{lastIndex - 10, lastIndex, lastIndex + 10} {
		dir := filled(t)
		f := open(t, dir)
		must(t, f.Stable().SetUint64(termKey, 3))
		addSnapshot(t, f, index, 3)
		must(t, errors.Join(os.Mkdir(filepath.Join(dir, dataName, "snapshots", "3-99-1.tmp"), 0o700), f.Close()))

		f = open(t, dir)
		first, _ := f.Logs().FirstIndex()
		last, _ := f.Logs().LastIndex()
		if first != index || last != index || !f.Holds(index, 3) {
			t.Errorf("after a snapshot of %d the log holds %d to %d", index, first, last)
		}
		file(t, dir, "snapshots/*")
	}
}

func TestAFailedAppendIsFatalOnlyAfterTheLogWasCutBack(t *testing.T) {
	var fatal error
	f, err := Open(filled(t), Hooks{BeforeAppend: func([]*raft.Log) error { return io.ErrShortWrite }, Fatal: func(err error) { fatal = err }})
	must(t, err)
	defer f.Close()
	if f.Logs().StoreLog(&raft.Log{Index: lastIndex + 1}) == nil || fatal != nil {
		t.Fatalf("a plain failure was missed, or fatal: %v", fatal)
	}
	must(t, f.Logs().DeleteRange(lastIndex, lastIndex))
	if f.Logs().StoreLog(&raft.Log{Index: lastIndex}) == nil || !errors.Is(fatal, io.ErrShortWrite) {
		t.Fatalf("fatal is %v", fatal)
	}
}

func TestAnInterruptedReplacementIsUndoneOrFinished(t *testing.T) {
	seed := Seed{Identity: Identity{Server: "new"}, Address: "new", Write: func(io.Writer) error { return nil }}
	dir := filled(t)
	must(t, stage(dir, seed.Identity, &seed))
	f := open(t, dir)
	must(t, errors.Join(intact(f), f.Close()))

	must(t, os.Rename(filepath.Join(dir, dataName), filepath.Join(dir, "old")))
	if Create(dir, seed) == nil {
		t.Error("a restore overwrote the staged data")
	}
	if f := open(t, dir); f.Identity().Server != "new" || f.Snapshot().Index != seedIndex {
		t.Errorf("opened %v", f.Identity())
	}
}

func TestWhatRootWritesBelongsToTheFoldersOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	const account = 4242
	dir := t.TempDir()
	must(t, os.Chown(dir, account, account))
	must(t, Create(dir, Seed{Identity: Identity{Server: "new"}, Address: "new", Write: func(io.Writer) error { return nil }}))
	must(t, filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Sys().(*syscall.Stat_t).Uid != account {
			t.Errorf("%s still belongs to root", path)
		}
		return err
	}))
}

func TestTheLogFileReusesWhatCompactionFrees(t *testing.T) {
	dir := filled(t)
	f := open(t, dir)
	var sizes []int64
	for next := uint64(lastIndex + 1); len(sizes) < 10; {
		var entries []*raft.Log
		for ; len(entries) < 2*compactStep; next++ {
			entries = append(entries, &raft.Log{Index: next, Term: 2, Data: payload(next)})
		}
		must(t, f.Logs().StoreLogs(entries))
		addSnapshot(t, f, next-1, 2)
		must(t, f.Compact(f.Snapshot().Index))
		info, err := os.Stat(file(t, dir, logName))
		must(t, err)
		sizes = append(sizes, info.Size())
	}
	if sizes[9] > sizes[3] {
		t.Errorf("the file keeps growing: %v", sizes)
	}
}
