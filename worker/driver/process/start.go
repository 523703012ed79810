package process

import (
	"context"
	"fmt"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/titan/titan/worker/driver"
)

// command is what a task comes to on this machine: the arguments of exec.
type command struct {
	// path is absolute, or relative to dir.
	path string
	argv []string
	env  []string
	dir  string
}

// Start implements driver.Driver. It waits for nothing that a context could cut short.
func (d *Driver) Start(_ context.Context, task *driver.Task) (driver.Handle, error) {
	c := command{dir: task.WorkspaceDir}
	if task.Dir != "" {
		c.dir = within(c.dir, task.Dir)
	}
	c.env = d.inherited.with([]string{"PWD=" + c.dir}, task.Variables)
	var err error
	if c.path, c.argv, err = d.findProgram(task, c.dir, c.env); err != nil {
		return nil, err
	}
	t, err := d.fork(task, &c)
	if driver.OutOfResources(err) {
		return nil, err
	}
	if err != nil {
		return nil, explainStart(&c, err)
	}
	d.record(task.Slot, t.pid)
	go t.copyOutput(task.Output)
	return t, nil
}

// fork does without os/exec, which would add a second pipe, a goroutine and a
// blocked thread to every command.
func (d *Driver) fork(task *driver.Task, c *command) (*tree, error) {
	pipe, err := newPipe()
	if err != nil {
		return nil, fmt.Errorf("create a pipe: %w", err)
	}
	defer unix.Close(pipe[1])
	t := &tree{
		driver: d, slot: task.Slot, pidfd: -1, mark: d.prefix + strconv.FormatUint(task.Fence, 10),
		output: pollable(pipe[0]), copied: make(chan struct{}), killed: make(chan bool, 1),
	}
	user := d.config.User
	attributes := &syscall.ProcAttr{
		Dir:   c.dir,
		Env:   append(c.env, markVariable+"="+t.mark),
		Files: []uintptr{d.devNull.Fd(), uintptr(pipe[1]), uintptr(pipe[1])},
		Sys:   &syscall.SysProcAttr{Setpgid: !d.newSessions, Setsid: d.newSessions, Credential: user},
	}
	askForPidfd(attributes.Sys, &t.pidfd)
	if user != nil {
		err = chownPipe(pipe[1], user)
	}
	if err == nil {
		_, err = children.fork(t, func() (int, error) { return syscall.ForkExec(c.path, c.argv, attributes) })
	}
	if err != nil {
		_ = t.output.Close()
		return nil, err
	}
	return t, nil
}
