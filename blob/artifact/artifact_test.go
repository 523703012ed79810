package artifact

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// folderOf returns a new folder in which a script has run.
func folderOf(t testing.TB, script string) *os.Root {
	t.Helper()
	root := must(os.OpenRoot(t.TempDir()))
	t.Cleanup(func() { root.Close() })
	shell(t, root.Name(), script)
	return root
}

func asOneself(open func() error) error { return open() }

func paths(m Manifest) string {
	var names []string
	for _, e := range m {
		names = append(names, e.Path)
	}
	return strings.Join(names, " ")
}

const tree = `mkdir -p out/empty out/v2 other; echo raw >raw.csv; : >out/none; echo model >out/v2/model; echo no >other/no
printf '#!/bin/sh\necho ran' >out/run; chmod +x out/run; echo dot >out.txt; echo hidden >out/.hidden
ln -s v2/ out/latest; ln -s ../raw.csv out/raw; ln -s gone out/dangling; ln -s loop out/loop`

func TestATreeComesBackAsItWas(t *testing.T) {
	store, patterns := new(blobtest.Memory), []string{"./out/", "*.{csv,txt}", "out/**", "none/*"}
	save := func(fence uint64, script string) (manifest, content blob.Ref) {
		from := folderOf(t, script)
		manifest, content, err := Store(t.Context(), Source{from, asOneself}, must(Find(t.Context(), from, patterns)), store, blob.AttemptOwner(fence))
		if err != nil {
			t.Fatal(err)
		}
		return manifest, content
	}
	manifest, content := save(1, tree)
	if again, _ := save(2, tree+"; touch -t 200101010000 raw.csv; chmod 600 out.txt"); again.Hash != manifest.Hash {
		t.Error("equal files gave another manifest")
	}
	m := must(Load(t.Context(), store, manifest))
	for name, c := range map[string]struct{ script, want string }{
		".":                {"ls; ls -A out; out/run; cat out/raw out.txt", "out out.txt raw.csv .hidden dangling empty latest loop none raw run v2 ran raw dot"},
		"out":              {"ls; cat out/raw out/latest/model; ls out/empty", "out raw.csv raw model"},
		"out/latest/model": {"ls out; cat out/latest/model", "latest v2 model"},
		"out/raw":          {"ls out; cat out/raw", "raw raw"},
		"out/none":         {"wc -c <out/none", "0"},
	} {
		wanted, found := m.Select(name)
		to := folderOf(t, "")
		if err := wanted.Unpack(to, wanted.Checked(wanted.Stored(t.Context(), store, content))); err != nil || !found {
			t.Fatalf("%s: %t, %v", name, found, err)
		}
		if got := shell(t, to.Name(), "export LC_ALL=C; "+c.script); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
	for _, name := range []string{"ou", "other", "out/dangling", "out/loop", "raw.csv/x"} {
		if _, found := m.Select(name); found {
			t.Errorf("%s was found", name)
		}
	}
}

func TestGlobs(t *testing.T) {
	from := folderOf(t, tree+"; mkfifo pipe; touch 'a[1]'")
	for pattern, want := range map[string]string{
		"**/model": "out/v2/model", "out/v*": "out/v2/model", "*/n*": "other/no out/none", "out/empty/**": "out/empty",
		"raw.csv/**": "", "out/empty/*": "", `a\[1]`: "a[1]", "{other/no,raw.csv}": "other/no raw.csv",
	} {
		if m, err := Find(t.Context(), from, []string{pattern}); err != nil || paths(m) != want {
			t.Errorf("%s: got %q, %v, want %q", pattern, paths(m), err, want)
		}
	}
}

func TestAFaultIsNamedAndTheRestIsKept(t *testing.T) {
	for _, c := range []struct{ script, pattern, want string }{
		{"", "gone.csv", `"gone.csv" is missing`},
		{"mkfifo pipe", "pipe", `"pipe" is a FIFO`},
		{"mkdir d; mkfifo d/pipe", "d", `"d/pipe" is a FIFO`},
		{"ln -s /etc/passwd l", "l", `link to "/etc/passwd"`},
		{"mkdir d; ln -s ../../x d/l", "d/*", `link to "../../x"`},
		{"mkdir d; ln -s .. d/up; ln -s d/up/.. l", "l", `link to "d/up/.."`},
		{"ln -s /etc d", "d/passwd", `behind the link "d"`},
		{"ln -s /etc d", "d/*", `behind the link "d"`},
		{"", "../x", "outside the working directory"},
		{`touch "$(printf 'bad\377')"`, "bad*", `"bad\xff" has a name that is not UTF-8`},
		{"d=$(printf %0200d 0); mkdir -p $d/$d/$d/$d/$d/$d", "0*", "over 1024 bytes"},
	} {
		m, err := Find(t.Context(), folderOf(t, "touch good\n"+c.script), []string{c.pattern, "good"})
		if err == nil || !strings.Contains(err.Error(), c.want) || paths(m) != "good" {
			t.Errorf("%s: got %q and %v, want %s", c.script, paths(m), err, c.want)
		}
	}
}

func TestAFileThatChangesAfterItWasFoundIsRefused(t *testing.T) {
	for script, want := range map[string]string{
		"echo more >>d/f":                  "changed while it was read",
		"rm d/f; mkfifo d/f":               "changed while it was read",
		"rm d/f":                           "no such file",
		"rm -r d; mkfifo d":                "not a directory",
		"rm d/f; ln -s /etc/passwd d/f":    "escapes",
		"rm -r d; ln -s ../../../../etc d": "escapes",
	} {
		from := folderOf(t, "mkdir d; echo a >d/f")
		m := must(Find(t.Context(), from, []string{"d"}))
		shell(t, from.Name(), script)
		if _, _, err := Store(t.Context(), Source{from, asOneself}, m, new(blobtest.Memory), blob.AttemptOwner(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}
}

func TestAManifestCannotLeadOutOfItsFolder(t *testing.T) {
	file := func(path string) Entry { return Entry{Path: path, Kind: File} }
	link := func(path, target string) Entry { return Entry{Path: path, Kind: Link, Target: target} }
	for _, m := range []Manifest{
		{file("../x")}, {file("/x")}, {file("a/../../x")}, {file(".")}, {file("")}, {file("a\x00")}, {file("b"), file("a")}, {file("a"), file("a")},
		{link("a", "..")}, {link("a", "/")}, {link("a", "")}, {link("a", "."), file("a.txt"), link("a/b", "..")}, {link("a", "."), link("b", "a/..")},
		{{Path: "a", Kind: 'p'}}, {{Path: "a", Kind: File, Size: -1}}, {{Path: "a", Kind: Folder}, file("a/b")},
	} {
		to := folderOf(t, "")
		_, decodeErr := decode(m.Encode())
		if err := m.Unpack(to, func(io.Writer) error { return nil }); err == nil || decodeErr == nil || shell(t, to.Name(), "ls -A") != "" {
			t.Errorf("%+v: got %v and %v", m, err, decodeErr)
		}
	}
}

func TestOneFilePastTheLimitIsRefused(t *testing.T) {
	m := make(Manifest, spec.MaxArtifactFiles+1)
	for i := range m {
		m[i] = Entry{Path: fmt.Sprintf("%06d", i), Kind: Folder}
	}
	if _, err := decode(m.Encode()); m[1:].Check() != nil || err == nil || !strings.Contains(err.Error(), "limit of 100000") {
		t.Errorf("got %v", err)
	}
}

func TestContentMustBeAsListed(t *testing.T) {
	m := Manifest{{Path: "a", Kind: File, Size: 2, Hash: blob.Sum([]byte("ab"))}}
	for content, want := range map[string]string{"a": "fewer bytes", "abc": "more bytes", "xy": "SHA-256"} {
		err := m.Checked(func(w io.Writer) error { _, err := io.WriteString(w, content); return err })(io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

// Stored manifests must open for ever, and cache keys hold their hashes.
const frozen = "titan artifacts 1\n" + "x\x01a\x83\x01" + "0123456789abcdef0123456789abcdef" + "d\x01b" + "l\x03c/d\x04../a"

func TestTheStoredFormIsFixed(t *testing.T) {
	want := Manifest{
		{Path: "a", Kind: Executable, Size: 131, Hash: blob.Hash([]byte("0123456789abcdef0123456789abcdef"))},
		{Path: "b", Kind: Folder, Offset: 131}, {Path: "c/d", Kind: Link, Target: "../a", Offset: 131},
	}
	if got, err := decode([]byte(frozen)); err != nil || !slices.Equal(got, want) || string(want.Encode()) != frozen {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	for end := len(header); end <= len(frozen); end += 3 {
		f.Add([]byte(frozen[:end]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := decode(data); err == nil {
			if again, err := decode(m.Encode()); err != nil || !bytes.Equal(again.Encode(), m.Encode()) {
				t.Errorf("%+v came back as %+v, %v", m, again, err)
			}
		}
	})
}
