package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestWorkerTellsAListFromWhatTitanPicked(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	program := func(path, word string) string {
		script := fmt.Sprintf("#!/bin/sh\necho \"$TITAN_JOB %s\" >>\"$NOTES/ledger\"\n", word)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = os.WriteFile(path, []byte(script), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
		return filepath.Dir(path)
	}
	program(f.notes+"/python3", "worker")
	program(f.Dir+"/plain/bin/sh", "plain")
	plain, venv := program(f.Dir+"/plain/bin/python3", "plain"), program(f.Dir+"/venv/bin/python3", "venv")
	f.WriteFile("venv/pyvenv.cfg", "")
	f.WriteFile("flow/a.py", "")
	f.MustCLI("job", "submit", "--id", "r", f.WriteFile("flow/flow.yaml", fmt.Sprintf(`
env: {PATH: %q}
jobs:
  - {id: file, file: a.py}
  - {id: list, command: [python3, -u, ./a.py], dir: .}
  - {id: venv-file, file: a.py, env: {PATH: %[2]q}}
  - {id: venv-list, command: [python3, -u, ./a.py], dir: ., env: {PATH: %[2]q}}
  - {id: string, command: 'echo string worker >>"$NOTES/ledger"'}
  - {id: sh-list, command: [sh, -c, "true"]}`, plain, venv)))
	f.awaitRun("r", spec.RunCompleted)
	for _, line := range []string{"file worker", "list plain", "venv-file venv", "venv-list venv", "string worker", "sh-list plain"} {
		f.wantNoted(line, 1)
	}
}
