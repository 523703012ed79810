package lab

import (
	"os"
	"path/filepath"
	"time"
)

// clockPath is the file from which a server built with the tag chaos reads its clock's offset.
func (n *Node) clockPath() string { return filepath.Join(n.lab.config.Dir, n.Name+".clock") }

// setClock replaces the file in one step, so that it is never read half written.
func (n *Node) setClock(offset time.Duration) {
	path := n.clockPath()
	n.lab.fail(os.WriteFile(path+".new", []byte(offset.String()), 0o644))
	n.lab.fail(os.Rename(path+".new", path))
}

// Skew sets a server's clock apart from the others by offset.
func (n *Node) Skew(offset time.Duration) {
	n.lab.mu.Lock()
	defer n.lab.mu.Unlock()
	n.setClock(n.lab.epoch + offset)
}

// AlignClocks makes all servers' clocks agree, ahead of their last agreement by
// advance. Catching up with the fastest clock, and not setting it back, spares
// the run from waiting for timers that were set in the future.
func (l *Lab) AlignClocks(advance time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.epoch += advance
	for _, n := range l.servers {
		n.setClock(l.epoch)
	}
}

// Now returns the time on which the servers last agreed.
func (l *Lab) Now() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Add(l.epoch)
}
