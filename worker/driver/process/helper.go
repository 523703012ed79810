package process

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// markVariable names a command in the environment of all that it starts.
	markVariable = "TITAN_MARK"
	// helperVariable makes a process a helper, for marks that begin with its value.
	helperVariable = "TITAN_WORKER_HELPER"
	// groupsFD is where a helper finds the table of process groups. The table is a
	// shared file and not a stream, so that starting a command does not wake it.
	groupsFD   = 3
	groupBytes = 4
)

// helperAvailable keeps a program that would not act as a helper, such as a
// test, from starting copies of itself.
var helperAvailable atomic.Bool

// HelperMain returns at once unless this process was started as a helper. Then
// it waits for its parent to end, kills what the parent's commands left, and
// exits.
func HelperMain() {
	prefix := os.Getenv(helperVariable)
	if prefix == "" {
		helperAvailable.Store(true)
		return
	}
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	_, _ = io.Copy(io.Discard, os.Stdin) // an error also means that the parent is gone
	table, _ := io.ReadAll(io.NewSectionReader(os.NewFile(groupsFD, "groups"), 0, math.MaxInt32))
	groups := map[int]bool{}
	for ; len(table) >= groupBytes; table = table[groupBytes:] {
		if group := int(binary.NativeEndian.Uint32(table)); group > 1 {
			groups[group] = true
		}
	}
	killLeftovers(prefix, groups)
	syscall.Exit(0)
}

func killLeftovers(prefix string, groups map[int]bool) {
	k := killer{
		list:   listAll,
		isRoot: func(e entry) bool { return groups[e.group] || strings.HasPrefix(markOf(e.pid), prefix) },
		limit:  10 * time.Second,
	}
	k.run()
}

// helper is a running helper process.
type helper struct {
	// stdin is the end of the pipe that closes when this process dies.
	stdin  io.Closer
	exited chan error
}

func startHelper(prefix string, groups *os.File) (*helper, error) {
	if !helperAvailable.Load() {
		return nil, errors.New("this program does not call worker.HelperMain first in main or TestMain")
	}
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	command := &exec.Cmd{
		Path:       program,
		Args:       []string{os.Args[0], "worker-helper"},
		Env:        []string{helperVariable + "=" + prefix, "GOMAXPROCS=1"},
		Dir:        "/",
		ExtraFiles: []*os.File{groups},
		// In a group of its own, it survives a kill of the worker's group.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	pid, err := children.fork(nil, func() (int, error) {
		if err := command.Start(); err != nil {
			return 0, err
		}
		return command.Process.Pid, nil
	})
	if err != nil {
		return nil, err
	}
	h := &helper{stdin: stdin, exited: make(chan error, 1)}
	go func() {
		err := command.Wait()
		children.reaped(pid)
		h.exited <- err
	}()
	return h, nil
}
