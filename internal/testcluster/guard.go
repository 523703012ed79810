package testcluster

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// A guard is a shell that runs a script once its input closes, which the
// kernel does when this process ends, however it ends.
type guard struct {
	shell *exec.Cmd
	input io.Closer
}

func newGuard(script string, args ...string) (*guard, error) {
	// The kernel sends HUP to an orphaned group that has a stopped process.
	shell := exec.Command("sh", append([]string{"-c", `trap "" HUP; read -r _; ` + script, "guard"}, args...)...)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, fmt.Errorf("start guard: %w", err)
	}
	return &guard{shell: shell, input: input}, nil
}

// newGroupGuard returns a guard that kills its own process group.
func newGroupGuard() (*guard, error) { return newGuard("kill -9 0") }

// adopt makes cmd start in the guard's process group.
func (g *guard) adopt(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.shell.Process.Pid}
}

// fire runs the script now and waits for it.
func (g *guard) fire() {
	_ = g.input.Close()
	_ = g.shell.Wait() // a group guard ends by its own signal
}
