package bundle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

func TestAScriptThatWillNotRunAsWrittenIsWarnedOf(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"e.sh", "#!/bin/bash -e\nfalse\n", `e.sh:1: "#!/bin/bash -e" is ignored, since a .sh file runs under bash: write "set -e"`},
		{"e.sh", "#!/usr/bin/env -S bash -euo pipefail\n", `write "set -euo pipefail"`},
		{"e.sh", "#!/bin/bash -l\n", "bash: to have it obeyed, take .sh off"},
		{"e.sh", "#!/bin/zsh\n", "take .sh off"},
		{"e.py", "#!/opt/venv/bin/python3\n", "runs under python3 -u"},
		{"e.py", "#!/usr/bin/env python2\r\n", `"#!/usr/bin/env python2" is ignored`},
		{"e.sh", "#!/bin/bash\rfalse\r", "carriage return"},
		{"e.sh", "true\r\n", "carriage return"},
		{"e", "#!/bin/sh\r\n", "carriage return"},
		{"e.sh", "#! /usr/bin/env bash \n", ""},
		{"e.sh", "#!/bin/sh\n", ""},
		{"e.sh", "true\n#!/bin/zsh\n", ""},
		{"e.sh", "", ""},
		{"e.py", "#!/usr/bin/python3 -u\r\n", ""},
		{"e", "#!/bin/zsh -e\n", ""},
	} {
		archive, err := bundle.PackFiles(map[string][]byte{c.name: []byte(c.text), "unused.sh": []byte("#!/bin/zsh\n")})
		must(t, err)
		got := bundle.Warnings(archive, &spec.Workflow{Jobs: []spec.Job{{File: c.name}, {File: "./" + c.name}}})
		if len(got) != min(len(c.want), 1) || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%s with %q: got %v, want %q", c.name, c.text, got, c.want)
		}
	}
}

func TestAScriptIsFoundThroughLinks(t *testing.T) {
	root := folder(t, map[string]string{"real/e.sh": "#!/bin/zsh\n"})
	must(t, os.Symlink("real", filepath.Join(root, "bin")))
	w := &spec.Workflow{OnFailure: &spec.Job{File: "bin/e.sh"}}
	archive, err := bundle.PackWorkflow(root, w)
	must(t, err)
	if got := bundle.Warnings(archive, w); len(got) != 1 || got[0].File != "bin/e.sh" {
		t.Errorf("got %v", got)
	}
}
