package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
	"pgregory.net/rapid"
)

const blockBytes = blockSectors * sectorBytes

func entryOf(index, term uint64, size int) *raft.Log {
	data := bytes.Repeat([]byte{byte(index), byte(term), 7}, size)[:size]
	return &raft.Log{Index: index, Term: term, Data: data, AppendedAt: time.Unix(1e9, int64(index))}
}

func contents(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(file(t, dir, name))
	must(t, err)
	return data
}

func overwrite(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, dataName, name), data, 0o600))
}

// openJournalled opens a folder whose next append goes to the journal's first block.
func openJournalled(t *testing.T, dir string) *Folder {
	t.Helper()
	f := open(t, dir)
	must(t, f.log.cut(lastIndex+1))
	return f
}

// checkTail compares what follows the entries of filled, going around the cache.
func checkTail(t rapid.TB, f *Folder, want ...*raft.Log) {
	t.Helper()
	if last, err := f.log.LastIndex(); err != nil || last != lastIndex+uint64(len(want)) {
		t.Fatalf("the log ends at %d, want %d: %v", last, lastIndex+len(want), err)
	}
	for _, w := range want {
		var got raft.Log
		if err := f.log.GetLog(w.Index, &got); err != nil || got.Term != w.Term || !bytes.Equal(got.Data, w.Data) || !got.AppendedAt.Equal(w.AppendedAt) {
			t.Fatalf("entry %d of term %d came back with term %d and %d bytes: %v", w.Index, w.Term, got.Term, len(got.Data), err)
		}
	}
	if err := f.log.GetLog(lastIndex+uint64(len(want))+1, &raft.Log{}); !errors.Is(err, raft.ErrLogNotFound) {
		t.Fatalf("reading past the end got %v", err)
	}
}

func TestASmallAppendWritesOneBlockAndLeavesBoltAlone(t *testing.T) {
	dir := filled(t)
	f := openJournalled(t, dir)
	must(t, f.Logs().StoreLog(entryOf(lastIndex+1, 2, 300)))
	db, journal := contents(t, dir, logName), contents(t, dir, journalName)
	must(t, f.Logs().StoreLog(entryOf(lastIndex+2, 2, 300)))
	after := contents(t, dir, journalName)
	copy(journal[blockBytes:], after[blockBytes:2*blockBytes])
	if !bytes.Equal(db, contents(t, dir, logName)) || !bytes.Equal(journal, after) {
		t.Error("the append wrote more than the journal's second block")
	}
}

func TestTheLogHoldsWhatWasAppendedAcrossCutsAndRestarts(t *testing.T) {
	original := filled(t)
	sizes := rapid.SampledFrom([]int{1, 300, blockBytes - 300, blockBytes, 40_000, maxJournalledBytes - 1, maxJournalledBytes})
	rapid.Check(t, func(r *rapid.T) {
		dir := copyOf(t, original)
		f := open(t, dir)
		defer func() { must(t, errors.Join(f.Close(), os.RemoveAll(dir))) }()
		var tail []*raft.Log
		term := uint64(2)
		for range rapid.IntRange(1, 24).Draw(r, "steps") {
			switch next := lastIndex + uint64(len(tail)) + 1; rapid.IntRange(0, 11).Draw(r, "step") {
			case 0:
				must(t, f.Close())
				f = open(t, dir)
			case 1:
				tail, term = tail[:rapid.IntRange(0, len(tail)).Draw(r, "kept")], term+1
				must(t, errors.Join(f.Stable().SetUint64(termKey, term), f.Logs().DeleteRange(lastIndex+uint64(len(tail))+1, next)))
			default:
				var batch []*raft.Log
				for i, size := range rapid.SliceOfN(sizes, 1, 2).Draw(r, "sizes") {
					batch = append(batch, entryOf(next+uint64(i), term, size))
				}
				must(t, f.Logs().StoreLogs(batch))
				tail = append(tail, batch...)
			}
			checkTail(r, f, tail...)
		}
		if !f.Holds(snapshotIndex, 2) || !f.Holds(lastIndex, 2) {
			r.Fatal("the entries before them are gone")
		}
	})
}

func TestAFullJournalMovesToBoltAndIsUsedAgain(t *testing.T) {
	dir := filled(t)
	f := openJournalled(t, dir)
	var tail []*raft.Log
	for i := range uint64(40) {
		tail = append(tail, entryOf(lastIndex+1+i, 2, 70_000))
		must(t, f.Logs().StoreLog(tail[i]))
	}
	checkTail(t, f, tail...)
	must(t, f.Close())
	checkTail(t, open(t, dir), tail...)
	if size := len(contents(t, dir, journalName)); size != journalSectors*sectorBytes {
		t.Errorf("the journal has %d bytes", size)
	}
}

// A power cut lets any of an append's sectors reach the disk.
func TestAnAppendThatWasCutShortIsDroppedWhole(t *testing.T) {
	dir := filled(t)
	f := openJournalled(t, dir)
	kept := entryOf(lastIndex+1, 2, 300)
	must(t, f.Logs().StoreLog(kept))
	before := contents(t, dir, journalName)
	must(t, f.Logs().StoreLogs([]*raft.Log{entryOf(lastIndex+2, 2, 300), entryOf(lastIndex+3, 2, blockBytes)}))
	must(t, f.Close())
	db, after := contents(t, dir, logName), contents(t, dir, journalName)

	for at := blockBytes; at < 3*blockBytes; at += sectorBytes {
		allBut, only := slices.Clone(after), slices.Clone(before)
		copy(allBut[at:at+sectorBytes], before[at:])
		copy(only[at:at+sectorBytes], after[at:])
		for _, torn := range [][]byte{allBut, only} {
			overwrite(t, dir, logName, db)
			overwrite(t, dir, journalName, torn)
			f := open(t, dir)
			checkTail(t, f, kept)
			// What is left of it must not join, or pass for, a later append.
			next := entryOf(lastIndex+2, 2, 50)
			must(t, errors.Join(f.Logs().StoreLog(next), f.Close()))
			f = open(t, dir)
			checkTail(t, f, kept, next)
			must(t, f.Close())
		}
	}
}

// The first release moved the entries and raised the generation in two transactions.
func TestEntriesInBothTheJournalAndBoltAreReadOnce(t *testing.T) {
	dir := filled(t)
	f := openJournalled(t, dir)
	tail := []*raft.Log{entryOf(lastIndex+1, 2, 300), entryOf(lastIndex+2, 2, 300)}
	must(t, f.Logs().StoreLog(tail[0]))
	must(t, errors.Join(f.log.db.update(func(tx *bbolt.Tx) error { return putEntries(tx, *f.log.recent.Load()) }), f.Close()))
	f = open(t, dir)
	checkTail(t, f, tail[0])
	must(t, errors.Join(f.Logs().StoreLog(tail[1]), f.Close()))
	checkTail(t, open(t, dir), tail...)
}

func TestAFailedWriteDoesNotComeBackOverALaterOne(t *testing.T) {
	dir := filled(t)
	f := openJournalled(t, dir)
	tail := []*raft.Log{entryOf(lastIndex+1, 2, 300), entryOf(lastIndex+2, 2, 50)}
	must(t, f.Logs().StoreLog(tail[0]))

	// The write fails, and its bytes reach the disk all the same.
	j, failed := f.log.journal, entryOf(lastIndex+2, 1, 2*blockBytes)
	sound, start := j.file, j.next
	j.file = nil
	if f.Logs().StoreLog(failed) == nil {
		t.Fatal("a write to no file succeeded")
	}
	j.file = sound
	_, err := sound.WriteAt(frame(j.generation, start, start+3*blockSectors, failed.Data), int64(start)*sectorBytes)
	must(t, err)
	checkTail(t, f, tail[0])

	must(t, errors.Join(f.Logs().StoreLog(tail[1]), f.Close()))
	checkTail(t, open(t, dir), tail...)
}

func TestADamagedJournalIsRefused(t *testing.T) {
	dir := filled(t)
	oldDB, empty := contents(t, dir, logName), contents(t, dir, journalName)
	f := openJournalled(t, dir)
	for i := range uint64(3) {
		must(t, f.Logs().StoreLog(entryOf(lastIndex+1+i, 2, 300)))
	}
	must(t, f.Close())
	pristine := contents(t, dir, journalName)
	refused := func(journal []byte, why string) {
		t.Helper()
		overwrite(t, dir, journalName, journal)
		if _, err := Open(dir, Hooks{}); err == nil || !strings.Contains(err.Error(), "is damaged") || !strings.Contains(err.Error(), why) {
			t.Fatalf("Open got %v, want %q", err, why)
		}
	}
	changed := func(at int, to []byte) []byte {
		data := slices.Clone(pristine)
		copy(data[at:], to)
		return data
	}

	// The last record too, which other logs would take for one that was cut short.
	for _, block := range []int{0, 2 * blockBytes} {
		for _, offset := range []int{0, 4, 11, 13, 15, 17, sectorHead, 200, blockBytes - 1} {
			refused(changed(block+offset, []byte{pristine[block+offset] ^ 1}), "fails its checksum")
		}
	}
	refused(changed(2*blockBytes, make([]byte, blockBytes)), "fails its checksum")
	refused(changed(2*blockBytes, pristine[blockBytes:2*blockBytes]), "fails its checksum")
	refused(changed(blockBytes, empty[blockBytes:2*blockBytes]), "has lost a write")
	refused(pristine[:2*blockBytes], "is truncated")
	refused(nil, "is truncated")
	overwrite(t, dir, logName, oldDB)
	refused(pristine, "log.db is older than log.journal")
}
