package worker_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// ignoresTerm defines $S, a script that ignores TERM and writes down its pid.
const ignoresTerm = `S='trap "" TERM; echo $$ >>"$PIDS"; exec sleep 600'; `

// escapes are the ways in which a process gets away from its parent or group.
var escapes = []string{
	`sh -c "$S" &`,
	`sh -c "$S" >/dev/null 2>&1 &`,
	`setsid sh -c "$S" &`,
	`(setsid sh -c "$S" >/dev/null 2>&1 &);`,
	`(env -i PIDS="$PIDS" PATH="$PATH" sh -c "$S" >/dev/null 2>&1 &);`,
	`env -i PIDS="$PIDS" PATH="$PATH" setsid sh -c "$S" &`,
}

var escapesEveryWay = ignoresTerm + strings.Join(escapes, " ") + ` sh -c "$S"`

func TestAKillEndsTheWholeTreeAndNoOther(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	killed, spared := newPidFile(t), newPidFile(t)
	fence := l.assign(shell(escapesEveryWay, killed.env()))
	l.assign(shell(escapesEveryWay, spared.env()))
	dead, living := killed.await(l, len(escapes)+1), spared.await(l, len(escapes)+1)
	l.send(wire.Down{Kill: []uint64{fence}})
	if result := l.result(fence); result.Outcome != spec.OutcomeCancelled || result.Unstarted {
		t.Errorf("got %+v", result)
	}
	if i := slices.IndexFunc(dead, exists); i >= 0 {
		t.Errorf("process %d outlived the result", dead[i])
	}
	if i := slices.IndexFunc(living, func(pid int) bool { return !running(pid) }); i >= 0 {
		t.Errorf("process %d of another attempt was killed", living[i])
	}
}

func TestTermComesFirst(t *testing.T) {
	t.Parallel()
	l, pids := newLeader(t), newPidFile(t)
	config := configFor(t.TempDir(), l.address)
	config.KillGrace = time.Hour
	start(t, config)
	fence := l.assign(shell(`trap 'sleep 0.2 && echo tidied; exit 0' TERM; sh -c 'echo $$ >"$PIDS"; exec sleep 600' & wait`, pids.env()))
	pids.await(l, 1)
	l.send(wire.Down{Kill: []uint64{fence}})
	if result := l.result(fence); result.Outcome != spec.OutcomeCancelled || !strings.HasSuffix(string(result.Tail), "tidied\n") {
		t.Errorf("got %+v", result)
	}
}

func TestWhatACommandLeavesBehindEndsWithIt(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	for _, escape := range escapes {
		pids := newPidFile(t)
		got := l.output(shell(ignoresTerm+escape+` until test -s "$PIDS"; do sleep 0.01; done; echo done`, pids.env()))
		if pid := pids.await(l, 1)[0]; got != "done\n" || exists(pid) {
			t.Errorf("%s printed %q; its child lives: %t", escape, got, exists(pid))
		}
	}
}

// This test is not parallel: an orphan that nothing identifies lives until all
// the attempts of the process that might have started it have ended.
func TestAnOrphanWithoutAnyTraceIsKilledToo(t *testing.T) {
	l, _ := startPair(t)
	pids := newPidFile(t)
	l.output(shell(ignoresTerm+`env -i PIDS="$PIDS" PATH="$PATH" setsid sh -c "$S" >/dev/null 2>&1 & until test -s "$PIDS"; do sleep 0.01; done`, pids.env()))
	if exists(pids.await(l, 1)[0]) {
		t.Error("it lives")
	}
}

func TestOrphansOfARunningAttemptDoNotStayZombies(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	pids := newPidFile(t)
	l.assign(shell(`(sh -c 'sleep 0.1; echo $$ >"$PIDS"' &); sleep 600`, pids.env()))
	pid := pids.await(l, 1)[0]
	l.await("the orphan to be reaped", func() bool { return !exists(pid) })
}

// running is false for a zombie, which is for whoever inherits it to reap.
func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// startChild runs a worker as a process of its own.
func startChild(t *testing.T, l *leader, dir string) *exec.Cmd {
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), childAddress+"="+l.address, childDir+"="+dir)
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Process.Kill(); _ = child.Wait() })
	return child
}

// helperOf waits for a helper of the worker other than the one given.
func helperOf(l *leader, worker *exec.Cmd, not int) (pid int) {
	l.await("a helper", func() bool {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return slices.ContainsFunc(files, func(file string) bool {
			arguments, _ := os.ReadFile(file)
			status, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "status"))
			pid, _ = strconv.Atoi(strings.Split(file, "/")[2])
			return pid != not && strings.Contains(string(arguments), "worker-helper") &&
				strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", worker.Process.Pid))
		})
	})
	return pid
}

func TestNothingOutlivesAKilledWorkerEvenAfterItsHelperWasReplaced(t *testing.T) {
	l, pids := newLeader(t), newPidFile(t)
	child := startChild(t, l, t.TempDir())
	l.assign(shell(escapesEveryWay, pids.env()))
	all := pids.await(l, len(escapes)+1)
	first := helperOf(l, child, 0)
	_ = syscall.Kill(first, syscall.SIGKILL)
	all = append(all, helperOf(l, child, first))
	_ = child.Process.Kill()
	l.await("every process to die", func() bool { return !slices.ContainsFunc(all, running) })
}

func TestARestartKillsWhatOutlivedBothWorkerAndHelper(t *testing.T) {
	l, pids, dir := newLeader(t), newPidFile(t), t.TempDir()
	child := startChild(t, l, dir)
	l.assign(shell(ignoresTerm+`setsid sh -c "$S" & sh -c "$S"`, pids.env()))
	all := pids.await(l, 2)
	_ = syscall.Kill(helperOf(l, child, 0), syscall.SIGKILL)
	_ = child.Process.Kill()
	l.hangUp()
	startChild(t, l, dir)
	l.output(shell(`true`))
	if slices.ContainsFunc(all, running) {
		t.Error("the new worker ran an attempt beside those of the old")
	}
}

func TestAnotherUser(t *testing.T) {
	nobody, err := user.Lookup("nobody")
	if err != nil || os.Geteuid() != 0 {
		t.Skip("only root can run jobs as nobody")
	}
	t.Parallel()
	l, dir := newLeader(t), t.TempDir()
	if err := os.Chmod(filepath.Dir(dir), 0o711); err != nil {
		t.Fatal(err)
	}
	config := configFor(dir, l.address)
	config.User, config.CA = "nobody", []byte("ca\n")
	start(t, config)
	hash, _ := serveBundle(l, map[string][]byte{"dir/file": []byte("shipped\n")})
	a := shell(`set -e; id -u >/dev/stdout; echo $USER; echo more >>dir/file; touch new dir/new; cat dir/file "$IN" "$TITAN_CA"
		echo a=b >"$TITAN_OUTPUT"; for f in worker.json attempt-logs; do test -r "$DATA/$f" && echo "$f is readable"; done; true`, "DATA="+dir)
	a.Bundles, a.Files = []string{hash}, []execution.InputFile{{Name: "IN", Data: []byte("input\n")}}
	if got, want := l.output(a), nobody.Uid+"\nnobody\nshipped\nmore\ninput\nca\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
