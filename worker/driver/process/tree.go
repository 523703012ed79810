package process

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/titan/titan/worker/driver"
)

const (
	// outputGrace is how long a command's output may stay open after it has exited.
	// It lets a filter such as >(tee file) finish.
	outputGrace = 250 * time.Millisecond
	// leftoverGrace is the time from TERM to KILL for what a command left behind.
	leftoverGrace = time.Second
	// maxPipeBytes is the most that a pipe holds.
	maxPipeBytes = 1 << 20
)

// tree is a running command with its descendants.
type tree struct {
	driver *Driver
	slot   int
	pid    int
	pidfd  int // -1 where the system has none
	mark   string
	output *os.File
	// copied is closed once all output is written.
	copied chan struct{}
	// ending is set by whichever of Kill and Wait comes to end the tree first. If that
	// is Kill, it says on killed whether the command was still running.
	ending atomic.Bool
	killed chan bool
}

// Kill implements driver.Handle.
func (t *tree) Kill() {
	if t.ending.CompareAndSwap(false, true) {
		t.killed <- t.terminate(t.driver.config.KillGrace)
	}
}

// Wait implements driver.Handle.
func (t *tree) Wait() driver.Exit {
	exit := t.reap()
	if !t.ending.CompareAndSwap(false, true) {
		exit.Killed = <-t.killed
	} else if !closesWithin(t.copied, outputGrace) || unix.Kill(-t.pid, 0) == nil || children.hasOrphanOf(t) {
		t.terminate(min(leftoverGrace, t.driver.config.KillGrace))
	}

	// Only a process that we cannot find or may not kill can still hold the pipe.
	if !closesWithin(t.copied, outputGrace) {
		_ = t.output.SetReadDeadline(time.Now())
		<-t.copied
	}
	children.forget(t)
	t.driver.record(t.slot, 0)
	_ = t.output.Close() // nothing was written through it
	return exit
}

// pollable returns a file that the runtime waits on without a thread.
func pollable(fd int) *os.File {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK) // cannot fail on an open descriptor
	return os.NewFile(uintptr(fd), "")
}

// reap waits for the command's first process.
func (t *tree) reap() driver.Exit {
	defer children.reaped(t.pid)
	var status unix.WaitStatus
	var err error
	done := false
	wait := func(options int) bool {
		var pid int
		pid, err = unix.Wait4(t.pid, &status, options, nil)
		done = pid != 0 && !errors.Is(err, unix.EINTR)
		return done
	}
	if t.pidfd >= 0 {
		file := pollable(t.pidfd)
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Read(func(uintptr) bool { return wait(unix.WNOHANG) })
		}
		_ = file.Close()
	}
	for !done {
		wait(0)
	}
	switch {
	case err != nil:
		return driver.Exit{Code: -1}
	case status.Signaled():
		name := unix.SignalName(status.Signal())
		if name == "" {
			name = "SIG" + strconv.Itoa(int(status.Signal()))
		}
		return driver.Exit{Code: -1, Signal: name}
	}
	return driver.Exit{Code: status.ExitStatus()}
}

// terminate ends the tree, and reports whether its first process was still alive.
func (t *tree) terminate(grace time.Duration) (wasAlive bool) {
	first, rounds := identity{pid: -1}, 0
	k := killer{
		list: func() ([]entry, error) {
			all, err := children.list()
			if err == nil {
				rounds++
			}
			// Later, its pid may belong to another process.
			if i := slices.IndexFunc(all, func(e entry) bool { return e.pid == t.pid && e.parent == self }); rounds == 1 && i >= 0 {
				first, wasAlive = all[i].identity, !all[i].zombie
			}
			return all, err
		},
		isRoot: func(e entry) bool { return e.identity == first || e.parent == self && children.belongs(e.pid, t) },
		group:  t.pid,
		grace:  grace,
	}
	k.run()
	return wasAlive
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// copyOutput reads to the end of the pipe or, after a deadline, what is in it.
func (t *tree) copyOutput(to io.Writer) {
	defer close(t.copied)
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
