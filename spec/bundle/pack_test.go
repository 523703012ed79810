package bundle_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes files from their contents. "-> X" is a link, a name that ends in a
// slash is a folder, and what starts with #! is executable.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		full := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(full), 0o755))
		target, isLink := strings.CutPrefix(content, "-> ")
		switch {
		case isLink:
			must(t, os.Symlink(target, full))
		case strings.HasSuffix(name, "/"):
			must(t, os.MkdirAll(full, 0o755))
		case strings.HasPrefix(content, "#!"):
			must(t, os.WriteFile(full, []byte(content), 0o700))
		default:
			must(t, os.WriteFile(full, []byte(content), 0o600))
		}
	}
	return root
}

func listed(t *testing.T, data []byte) string {
	t.Helper()
	names, err := bundle.List(data)
	must(t, err)
	return strings.Join(names, " ")
}

func wantRefusal(t *testing.T, err error, code spec.Code, text string) {
	t.Helper()
	if refusal, ok := errors.AsType[*spec.Error](err); !ok || refusal.Code != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

func TestAFolderArrivesAsItWas(t *testing.T) {
	long := strings.Repeat("ü", 100) + ".txt"
	root := folder(t, map[string]string{"bin/run": "#!/bin/sh", "data/a b.txt": "rows", "bin/rows": "-> ../data/a b.txt", "out/": "", long: "x"})
	must(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600))
	data, err := bundle.Pack(root, bundle.Selection{All: true})
	must(t, err)
	if got, want := listed(t, data), "bin/rows bin/run data/a b.txt "+long; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	dir := filepath.Join(t.TempDir(), "workspace")
	must(t, bundle.Unpack(data, dir))
	must(t, bundle.Unpack(data, dir))
	if content, err := os.ReadFile(filepath.Join(dir, "bin/rows")); string(content) != "rows" {
		t.Errorf("through the link: %q, %v", content, err)
	}
	for name, executable := range map[string]bool{"bin/run": true, "data/a b.txt": false, "out": true} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || (info.Mode()&0o100 != 0) != executable {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestEqualFilesGiveEqualBytes(t *testing.T) {
	files := map[string]string{"a": "1", "b/c": "2", "run": "#!"}
	first, err := bundle.Pack(folder(t, files), bundle.Selection{All: true})
	must(t, err)
	other := folder(t, files)
	must(t, os.Chtimes(filepath.Join(other, "a"), time.Unix(1, 0), time.Unix(1, 0)))
	must(t, os.Chmod(filepath.Join(other, "a"), 0o664))
	second, err := bundle.Pack(other, bundle.Selection{All: true})
	must(t, err)
	if !bytes.Equal(first, second) {
		t.Error("times and permissions changed the bundle")
	}
}

func TestWhatAWorkflowShips(t *testing.T) {
	root := folder(t, map[string]string{
		".titanignore": "\ufeff# notes\r\n*.log\r\n!keep.log\r\n/top\r\ncache/\r\nsecret.sh",
		".git/HEAD":    "", "lib/.git": "", "a.log": "", "lib/b.log": "", "lib/keep.log": "", "top": "", "lib/top": "",
		"lib/cache/x": "", "cache": "", "main.py": "", "lib/util.py": "", "secret.sh": "", "alias": "-> lib",
	})
	const whole = ".titanignore alias cache lib/keep.log lib/top lib/util.py main.py"
	for source, want := range map[string]string{
		"jobs: [{id: a, command: x}]":                                              "",
		"project: true\njobs: [{id: a, command: x}]":                               whole,
		"jobs: [{id: a, file: main.py}]":                                           whole,
		"jobs: [{id: a, file: alias/util.py}]":                                     whole,
		"jobs: [{id: a, file: secret.sh}]":                                         whole + " secret.sh",
		"project: false\njobs: [{id: a, file: ./main.py}]":                         "main.py",
		"project: false\njobs: [{id: a, file: alias/util.py}]":                     "alias/util.py",
		"files: '**/*.py'\njobs: [{id: a, command: x}]":                            "lib/util.py main.py",
		"files: [./lib/]\njobs: [{id: a, file: main.py}]":                          "lib/keep.log lib/top lib/util.py main.py",
		"files: [cache]\non_failure: {file: main.py}\njobs: [{id: a, command: x}]": "cache main.py",
	} {
		w, _, err := spec.ParseWorkflow("", []byte(source))
		must(t, err)
		data, err := bundle.PackWorkflow(root, w)
		must(t, err)
		if data == nil && want == "" {
			continue
		}
		if got := listed(t, data); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", source, got, want)
		}
	}
}

func TestPackRefusals(t *testing.T) {
	root := folder(t, map[string]string{"project/tool": "", "project/lib/x": "", "project/up.sh": "-> ../outside", "project/abs": "-> /bin/sh", "outside": ""})
	root = filepath.Join(root, "project")
	for reason, s := range map[string]bundle.Selection{
		"absent.py is not in":       {Files: []string{"absent.py"}},
		"../outside cannot be":      {Files: []string{"../outside"}},
		"up.sh cannot be":           {Files: []string{"up.sh"}},
		"lib is not a regular file": {Files: []string{"lib"}},
		"the link up.sh":            {Globs: []string{"up.sh"}},
		"the link abs":              {All: true},
		`"*.rb" matches nothing`:    {Globs: []string{"lib", "*.rb"}},
	} {
		_, err := bundle.Pack(root, s)
		wantRefusal(t, err, spec.CodeInvalid, reason)
	}
	_, err := bundle.PackWorkflow(root, &spec.Workflow{Jobs: []spec.Job{{File: "tool"}}})
	wantRefusal(t, err, spec.CodeInvalid, "chmod +x tool")
	_, err = bundle.PackFiles(map[string][]byte{"../x": nil})
	wantRefusal(t, err, spec.CodeInvalid, "not inside")
	_, err = bundle.PackFiles(map[string][]byte{"a": nil, "a/b": nil})
	wantRefusal(t, err, spec.CodeInvalid, "not a folder")
}

func TestTooLargeAFolderNamesItsLargestFiles(t *testing.T) {
	noise := make([]byte, 9<<20)
	rand.Read(noise)
	_, err := bundle.PackFiles(map[string][]byte{"small": {1}, "a.bin": noise[:8<<20], "b.bin": noise})
	wantRefusal(t, err, spec.CodeTooLarge, "16 MiB compressed. The largest: b.bin (9.0 MiB), a.bin (8.0 MiB).")

	root := folder(t, map[string]string{"zeros": ""})
	must(t, os.Truncate(filepath.Join(root, "zeros"), bundle.MaxUnpackedBytes+1))
	_, err = bundle.Pack(root, bundle.Selection{All: true})
	wantRefusal(t, err, spec.CodeTooLarge, "256 MiB before compression. The largest: zeros")
}

func TestAnIgnoreFileHasAnyLineEnds(t *testing.T) {
	for _, rules := range []string{"# private\r*.key\rtmp/\r", "*.key\r\ntmp/"} {
		data, err := bundle.Pack(folder(t, map[string]string{".titanignore": rules, "a.key": "", "tmp/b": "", "c": ""}), bundle.Selection{All: true})
		must(t, err)
		if got := listed(t, data); got != ".titanignore c" {
			t.Errorf("with %q it ships %s", rules, got)
		}
	}
}
