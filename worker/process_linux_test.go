package worker_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// With this variable, the test binary ends its main thread as pthread_exit does.
// The runtime's other threads live on, and ignore TERM.
const endMainThread = "WORKER_TEST_END_MAIN_THREAD"

func init() {
	if os.Getenv(endMainThread) != "" {
		signal.Ignore(syscall.SIGTERM)
		_ = os.WriteFile(os.Getenv("PIDS"), fmt.Appendln(nil, os.Getpid()), 0o600)
		_, _, _ = syscall.Syscall(syscall.SYS_EXIT, 0, 0, 0)
	}
}

func TestAProcessWhoseMainThreadHasExitedIsKilled(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// While another attempt runs, an orphan is killed only if it is known whose it is.
	l.assign(shell(`sleep 600`))
	begin := func(script string, timeout time.Duration) (fence uint64, pids pidFile) {
		pids = newPidFile(t)
		a := shell(script, pids.env(), endMainThread+"=1", "SELF="+self)
		a.Timeout = timeout
		return l.assign(a), pids
	}

	fence, pids := begin(`exec "$SELF"`, 0)
	pid := pids.await(l, 1)[0]
	t.Cleanup(func() {
		if t.Failed() && exists(pid) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	l.await("the main thread to exit", func() bool { return !running(pid) })
	l.send(wire.Down{Kill: []uint64{fence}})
	if result := l.result(fence); result.Outcome != spec.OutcomeCancelled || result.Signal != "SIGKILL" || exists(pid) {
		t.Errorf("cancelled: got %+v", result)
	}

	fence, _ = begin(`exec "$SELF"`, 500*time.Millisecond)
	if result := l.result(fence); result.Outcome != spec.OutcomeTimeout {
		t.Errorf("out of time: got %+v", result)
	}

	for _, escape := range []string{`setsid "$SELF" >/dev/null 2>&1`, `env -u TITAN_MARK setsid "$SELF"`} {
		fence, pids = begin(escape+` & until grep -qs ') Z ' /proc/$!/stat; do sleep 0.01; done`, 0)
		if result := l.result(fence); result.Outcome != spec.OutcomeCompleted || exists(pids.await(l, 1)[0]) {
			t.Errorf("%s outlived %+v", escape, result)
		}
	}
}

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = keyboard.Close() })
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	return keyboard, terminal
}

// This test is not parallel, since other workers would take its children for orphans.
func TestAJobHasNoControllingTerminal(t *testing.T) {
	for name, script := range map[string]string{"from a shell": `trap : INT; "$0"; true`, "as the session's leader": `exec "$0"`} {
		t.Run(name, func(t *testing.T) {
			l, pids := newLeader(t), newPidFile(t)
			keyboard, terminal := openTerminal(t)
			child := exec.Command("sh", "-c", script, os.Args[0])
			child.Env = append(os.Environ(), childAddress+"="+l.address, childDir+"="+t.TempDir())
			child.Stdin, child.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
			if err := child.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = syscall.Kill(-child.Process.Pid, syscall.SIGKILL); _ = child.Wait() })

			if got := l.output(shell(`cut -d' ' -f7 /proc/$$/stat`)); got != "0\n" {
				t.Fatalf("the job has terminal %s", got)
			}
			if result := l.run(shell(`cat /dev/tty`)); result.ExitCode != 1 || !strings.Contains(string(result.Tail), "/dev/tty") {
				t.Errorf("reading the terminal: %+v", result)
			}
			l.assign(shell(`echo $$ $PPID >"$PIDS"; exec sleep 600`, pids.env()))
			both := pids.await(l, 2)
			if _, err := keyboard.WriteString("\x03"); err != nil {
				t.Fatal(err)
			}
			l.await("Ctrl-C to end the worker and its job", func() bool { return !running(both[0]) && !running(both[1]) })
		})
	}
}
