package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// linger is how long a command's output may stay open after it has exited. It
	// lets a filter such as >(tee file) finish.
	linger = 250 * time.Millisecond
	// leftoverGrace is the time from TERM to KILL for what a command left behind.
	leftoverGrace = time.Second
	// maxPipeBytes is the most that a pipe holds.
	maxPipeBytes = 1 << 20
)

// Command is what to run.
type Command struct {
	// Path is the program, absolute or relative to Dir.
	Path string
	Argv []string
	// Env has each name once. Run appends to it.
	Env []string
	Dir string
	// User, if set, is the account to run as.
	User *syscall.Credential
	// ID is never used twice. Slot is small, and unique among running commands,
	// or negative for one that ends by itself at once.
	ID   uint64
	Slot int
	// Output receives standard output and error, in order. Its errors are ignored.
	Output io.Writer
	// Grace is the time from TERM to KILL.
	Grace time.Duration
	// Started, if set, is called once the program runs.
	Started func()
}

// Exit says how a command ended.
type Exit struct {
	// Code is -1 if Signal ended it.
	Code   int
	Signal string
	// Interrupted says that it was still running when its context ended.
	Interrupted bool
}

// tree is a running command with its descendants.
type tree struct {
	pid    int
	pidfd  int // -1 where the system has none
	mark   string
	output *os.File
}

// Run runs a command, and kills it if ctx ends. It returns once the command and
// all that it started are gone, and all their output is written. An error means
// that it did not start.
func (s *Supervisor) Run(ctx context.Context, c Command) (Exit, error) {
	t, err := s.start(c)
	if err != nil {
		return Exit{}, err
	}
	s.record(c.Slot, t.pid)
	if c.Started != nil {
		c.Started()
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		t.copyOutput(c.Output)
	}()

	killed := make(chan bool, 1)
	spare := context.AfterFunc(ctx, func() { killed <- t.kill(c.Grace) })
	exit := t.wait()
	if !spare() {
		exit.Interrupted = <-killed
	} else if !closesWithin(copied, linger) || unix.Kill(-t.pid, 0) == nil || family.hasOrphanOf(t) {
		t.kill(min(leftoverGrace, c.Grace))
	}

	// Only a process that we cannot find or may not kill can still hold the pipe.
	if !closesWithin(copied, linger) {
		_ = t.output.SetReadDeadline(time.Now())
		<-copied
	}
	family.forget(t)
	s.record(c.Slot, 0)
	_ = t.output.Close() // nothing was written through it
	return exit, nil
}

// start forks directly, because os/exec would add a second pipe, a goroutine and
// a blocked thread to every command.
func (s *Supervisor) start(c Command) (*tree, error) {
	pipe, err := newPipe()
	if err != nil {
		return nil, fmt.Errorf("create a pipe: %w", err)
	}
	defer unix.Close(pipe[1])
	t := &tree{pidfd: -1, mark: s.prefix + strconv.FormatUint(c.ID, 10), output: pollable(pipe[0])}
	attributes := &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   append(c.Env, markVariable+"="+t.mark),
		Files: []uintptr{s.nothing.Fd(), uintptr(pipe[1]), uintptr(pipe[1])},
		Sys:   &syscall.SysProcAttr{Setpgid: !s.newSessions, Setsid: s.newSessions, Credential: c.User},
	}
	askForPidfd(attributes.Sys, &t.pidfd)
	if c.User != nil {
		err = givePipe(pipe[1], c.User)
	}
	if err == nil {
		_, err = family.fork(t, func() (int, error) { return syscall.ForkExec(c.Path, c.Argv, attributes) })
	}
	if err != nil {
		_ = t.output.Close()
		return nil, err
	}
	return t, nil
}

// pollable returns a file that the runtime waits on without a thread.
func pollable(fd int) *os.File {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK) // cannot fail on an open descriptor
	return os.NewFile(uintptr(fd), "")
}

// wait reaps the command's first process.
func (t *tree) wait() Exit {
	defer family.reaped(t.pid)
	var status unix.WaitStatus
	var err error
	done := false
	reap := func(options int) bool {
		var pid int
		pid, err = unix.Wait4(t.pid, &status, options, nil)
		done = pid != 0 && !errors.Is(err, unix.EINTR)
		return done
	}
	if t.pidfd >= 0 {
		file := pollable(t.pidfd)
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Read(func(uintptr) bool { return reap(unix.WNOHANG) })
		}
		_ = file.Close()
	}
	for !done {
		reap(0)
	}
	switch {
	case err != nil:
		return Exit{Code: -1}
	case status.Signaled():
		name := unix.SignalName(status.Signal())
		if name == "" {
			name = "SIG" + strconv.Itoa(int(status.Signal()))
		}
		return Exit{Code: -1, Signal: name}
	}
	return Exit{Code: status.ExitStatus()}
}

// kill ends the tree, and reports whether its first process was still alive.
func (t *tree) kill(grace time.Duration) (wasAlive bool) {
	first, rounds := identity{pid: -1}, 0
	h := hunt{
		list: func() ([]entry, error) {
			all, err := family.list()
			if err == nil {
				rounds++
			}
			// Later, its pid may belong to another process.
			if i := slices.IndexFunc(all, func(e entry) bool { return e.pid == t.pid && e.parent == self }); rounds == 1 && i >= 0 {
				first, wasAlive = all[i].identity, !all[i].zombie
			}
			return all, err
		},
		isRoot: func(e entry) bool { return e.identity == first || e.parent == self && family.belongs(e.pid, t) },
		group:  t.pid,
		grace:  grace,
	}
	h.run()
	return wasAlive
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// copyOutput reads to the end of the pipe or, after a deadline, what is in it.
func (t *tree) copyOutput(to io.Writer) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	for {
		n, err := t.output.Read(buffer[:])
		if n > 0 {
			_, _ = to.Write(buffer[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if err != nil {
			return
		}
	}
	raw, err := t.output.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < maxPipeBytes; {
			n, _ := unix.Read(int(fd), buffer[:])
			if n <= 0 {
				return
			}
			_, _ = to.Write(buffer[:n])
			total += n
		}
	})
}

func closesWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	default:
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
		return false
	}
}
