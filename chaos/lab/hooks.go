package lab

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Disk is the condition of a server's disk, as its log store sees it.
type Disk string

// The conditions of a disk.
const (
	DiskSound   Disk = ""
	DiskFull    Disk = "full"
	DiskStalled Disk = "stall"
)

func (n *Node) hookPath(hook string) string {
	return filepath.Join(n.lab.config.Dir, n.Name+"."+hook)
}

// setHook replaces a hook's file in one step, so that it is never read half written.
func (n *Node) setHook(hook, value string) {
	path := n.hookPath(hook)
	n.lab.fail(os.WriteFile(path+".new", []byte(value), 0o644))
	n.lab.fail(os.Rename(path+".new", path))
}

// SetDisk changes the condition of a server's disk.
func (n *Node) SetDisk(d Disk) { n.setHook("disk", string(d)) }

// Skew sets a server's clock apart from the others by offset.
func (n *Node) Skew(offset time.Duration) {
	n.lab.mu.Lock()
	defer n.lab.mu.Unlock()
	n.setHook("clock", (n.lab.epoch + offset).String())
}

// AlignClocks makes all servers' clocks agree, ahead of their last agreement by
// advance. Catching up with the fastest clock, and not setting it back, spares
// the run from waiting for timers that were set in the future.
func (l *Lab) AlignClocks(advance time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.epoch += advance
	for _, n := range l.servers {
		n.setHook("clock", l.epoch.String())
	}
}

// Now returns the time on which the servers last agreed.
func (l *Lab) Now() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Add(l.epoch)
}

// Truncate kills a server and cuts the largest file in its data folder down to
// a share of its length.
func (n *Node) Truncate(share float64) {
	n.Kill()
	var largest string
	var size int64
	n.lab.fail(filepath.Walk(n.DataDir(), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Size() > size {
			largest, size = path, info.Size()
		}
		return err
	}))
	n.lab.fail(os.Truncate(largest, int64(share*float64(size))))
}
