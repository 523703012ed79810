package lab

import (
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

// Truncate kills a server and cuts one of the files that hold its log and its
// snapshot down to a share of its length. Pick chooses one of so many.
func (n *Node) Truncate(pick func(int) int, share float64) {
	n.Kill()
	data := filepath.Join(n.DataDir(), "raft")
	files, err := filepath.Glob(filepath.Join(data, "snapshots", "*", "state.bin"))
	n.lab.fail(err)
	files = append(files, filepath.Join(data, "log.db"), filepath.Join(data, "log.journal"))
	path := files[pick(len(files))]
	info, err := os.Stat(path)
	if err == nil {
		err = os.Truncate(path, int64(share*float64(info.Size())))
	}
	n.lab.fail(err)
}
