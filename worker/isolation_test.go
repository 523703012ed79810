package worker_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

func TestAJobsPathDoesNotPickItsInterpreter(t *testing.T) {
	own, jobs := t.TempDir(), t.TempDir()
	for path, word := range map[string]string{
		own + "/python3": "worker", own + "/bash": "worker", jobs + "/python3": "job", jobs + "/bash": "job", jobs + "/sh": "job",
	} {
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho "+word+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", own)
	l, _ := startPair(t)
	hash, _ := serveBundle(l, map[string][]byte{"a.py": nil, "a.sh": nil})
	for _, c := range []struct {
		path, want string
		picked     bool
		argv       []string
	}{
		{"/absent", "hi /absent", true, []string{"sh", "-c", "/bin/echo hi $PATH"}},
		{jobs, "hi", true, []string{"sh", "-c", "echo hi $TITAN_PICKED"}},
		{jobs, "worker", true, []string{"python3", "-u", "./a.py", "argument"}},
		{jobs, "worker", true, []string{"bash", "./a.sh"}},
		// What the job itself names is the job's to find.
		{jobs, "job", true, []string{"sh", "-c", "python3 -u ./a.py"}},
		{jobs, "job", false, []string{"python3", "-u", "./a.py"}},
		{jobs, "job", false, []string{"bash", "./a.sh"}},
		{jobs, "job", false, []string{"sh", "-c", "true"}},
		// An older leader marks nothing.
		{"/absent", "hi", false, []string{"sh", "-c", "/bin/echo hi"}},
		{"/absent", "worker", false, []string{"python3", "-u", "./a.py"}},
	} {
		a := execution.Spec{Argv: c.argv, Env: []string{"PATH=" + c.path}, Options: execution.Options{Dir: "."}, Bundles: []string{hash}}
		if c.picked {
			a.Env = append(a.Env, "TITAN_PICKED=1")
		}
		if got := strings.TrimSpace(l.output(a)); got != c.want {
			t.Errorf("%q printed %q, want %q", c.argv, got, c.want)
		}
	}
}

func TestAnOutputDoesNotHaveItsSlotRebuilt(t *testing.T) {
	t.Parallel()
	l := newLeader(t)
	config := configFor(t.TempDir(), l.address)
	config.CA, config.Slots = []byte("ca\n"), 1
	start(t, config)
	// The link keeps the inode from being used again for a new file.
	link := "LINK=" + filepath.Join(t.TempDir(), "ca")
	l.output(shell(`ln "$TITAN_CA" "$LINK" && echo a=1 >>"$TITAN_OUTPUT"`, link))
	if got := l.output(shell(`test "$TITAN_CA" -ef "$LINK" && echo kept; echo a=1 >>"$TITAN_OUTPUT"`, link)); got != "kept\n" {
		t.Errorf("the certificate was written again: %q", got)
	}
}

func TestWhatAJobDoesToItsPathsHarmsNoOther(t *testing.T) {
	t.Parallel()
	l, pids := newLeader(t), newPidFile(t)
	config := configFor(t.TempDir(), l.address)
	config.CA, config.Slots = []byte("ca\n"), 2
	start(t, config)
	input := []execution.InputFile{{Name: "IN", Data: []byte("in\n")}}
	wantWell := func(after string, result wire.Result) {
		t.Helper()
		if result.Outcome != spec.OutcomeCompleted || !slices.Equal(result.Outputs, []string{"a=ca"}) {
			t.Fatalf("after %s: %s %q %s %s", after, result.Outcome, result.Outputs, result.Error, result.Tail)
		}
	}
	abuse := func(script string) {
		t.Helper()
		for _, files := range [][]execution.InputFile{nil, input} {
			noInput := t.TempDir()
			a := shell(`out=$(dirname "$TITAN_OUTPUT"); `+script, "ELSEWHERE="+t.TempDir(), "IN="+filepath.Join(noInput, "in"))
			a.Files = files
			l.run(a)
			_ = os.Chmod(noInput, 0o700) // for its removal, unless the job has seen to that
			next := shell(`set -e; test -z "$(ls -A "${TITAN_OUTPUT%/*}")"; test ! -L "$PWD"; ls -ld "$PWD" "${TITAN_OUTPUT%/*}" | grep -v ^drwx && exit 1
				echo "a=$(cat "$TITAN_CA")" >>"$TITAN_OUTPUT"`)
			wantWell(script, l.run(next))
			next.Files = input
			wantWell(script, l.run(next))
		}
	}

	release := filepath.Join(t.TempDir(), "release")
	neighbour := shell(`echo "a=$(cat "$TITAN_CA")" >>"$TITAN_OUTPUT"; echo $$ >"$PIDS"
		until test -e "$RELEASE"; do sleep 0.05; done; test -s "$IN" && test "$(cat "$TITAN_CA")" = ca`, pids.env(), "RELEASE="+release)
	neighbour.Files, neighbour.Workspace = input, 2
	fence := l.assign(neighbour)
	pids.await(l, 1)
	for _, script := range []string{
		`rm -rf "$out"`,
		`echo a=stale >"$TITAN_OUTPUT"; chmod 0 "$out"`,
		`rm -rf "$out"; touch "$out"`,
		`rm -rf "$out"; ln -s "$ELSEWHERE" "$out"; echo a=stale >"$TITAN_OUTPUT"`,
		`mkdir -p "$TITAN_OUTPUT/deep"; touch "$out/litter"`,
		`echo a=stale >"$TITAN_OUTPUT"; touch "$out/litter"`,
		`echo a=stale >"$TITAN_OUTPUT"; chmod 500 "$out"`,
		`rm -rf "$(dirname "$IN")"`,
		`rm -f "$IN"; mkdir "$IN"; chmod 500 "$(dirname "$IN")"`,
		`chmod 600 "$TITAN_CA"; echo no >"$TITAN_CA"; chmod 400 "$TITAN_CA"`,
		`rm -rf "$(dirname "$TITAN_CA")"`,
		`chmod 0 "$PWD"`,
		`rm -rf "$PWD"; touch "$PWD"`,
		`rm -rf "$PWD"; ln -s "$ELSEWHERE" "$PWD"`,
	} {
		abuse(script)
	}
	if err := os.WriteFile(release, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantWell("all that its neighbours did", l.result(fence))

	// These reach what is not the job's, so only later jobs can be spared.
	abuse(`rm -rf "$(dirname "$PWD")"`)
	abuse(`chmod 0 "$(dirname "$PWD")"`)
	abuse(`rm -rf "${out%/attempt-files/*}/attempt-files"`)
}
