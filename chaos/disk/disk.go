package disk

import (
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// ProcessName is the first argument of the process that serves a Disk.
//
// A disk has a process of its own, since a Go program that maps a file which it
// also serves can deadlock with its garbage collector.
const ProcessName = "titan-chaos-disk"

// Any program that imports this package can be that process.
func init() {
	if os.Args[0] != ProcessName {
		return
	}
	if err := serve(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "disk:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Condition is a lasting state of a disk. The zero value is a sound one.
type Condition struct {
	// Full refuses whatever needs a new block. With CopyOnWrite every write does,
	// as on btrfs and ZFS.
	Full, CopyOnWrite bool
	// Stalled holds every sync until the condition changes, and SyncDelay for so long.
	Stalled   bool
	SyncDelay time.Duration
}

// Fault strikes one of the coming writes, syncs or changes to a folder.
type Fault struct {
	// After is how many matching operations succeed first.
	After int
	// File, if set, matches only operations on files whose first name begins so, and
	// OnlySyncs only syncs.
	File      string
	OnlySyncs bool
	// Lasting makes every later operation fail too, with no effect, so that the
	// disk is left as it would be had the program died there.
	Lasting bool
	// Seed decides how much a failed sync has written.
	Seed uint64
}

// Disk is a mounted file system.
type Disk struct {
	client  *rpc.Client
	process *exec.Cmd
}

// Mount puts an empty disk on the folder dir. It needs FUSE, and root, a user
// namespace or fusermount. The disk goes away if this process dies.
func Mount(dir string) (*Disk, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := &exec.Cmd{Path: self, Args: []string{ProcessName, dir}, Stderr: os.Stderr}
	// Its own group keeps a Ctrl-C from ending it before it has unmounted.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	d := &Disk{client: rpc.NewClient(pipe{answers, requests}), process: process}
	if err := d.Erase(); err != nil {
		return nil, errors.Join(fmt.Errorf("mount a disk, which needs FUSE: %w", err), d.Close())
	}
	return d, nil
}

type pipe struct {
	io.Reader
	io.WriteCloser
}

func (d *Disk) call(method string, argument any) error {
	return d.client.Call("Control."+method, argument, new(bool))
}

// Set changes the disk's condition.
func (d *Disk) Set(c Condition) error { return d.call("Set", c) }

// Arm replaces the fault that is waiting to strike, if any.
func (d *Disk) Arm(f Fault) error { return d.call("Arm", f) }

// Struck reports whether the last fault to be armed has struck.
func (d *Disk) Struck() (struck bool, err error) {
	err = d.client.Call("Control.Struck", true, &struck)
	return struck, err
}

// Heal ends the disk's condition and its fault.
func (d *Disk) Heal() error { return d.call("Heal", true) }

// Flush makes all that was written last.
func (d *Disk) Flush() error { return d.call("Flush", true) }

// CutPower loses what was not synced, or a part of it that the seed picks, and
// brings the disk back healed. Nothing may be using it.
func (d *Disk) CutPower(seed uint64) error { return d.call("CutPower", seed) }

// Erase leaves the disk empty and sound. Nothing may be using it.
func (d *Disk) Erase() error { return d.call("Erase", true) }

// Close unmounts the disk and discards what it holds.
func (d *Disk) Close() error { return errors.Join(d.client.Close(), d.process.Wait()) }
