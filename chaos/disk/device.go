package disk

import (
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"time"
)

// device decides how each operation on a disk ends. Its lock guards the nodes too.
type device struct {
	mu     sync.Mutex
	root   *node
	lastID uint64

	condition Condition
	// changed is closed when the condition changes.
	changed chan struct{}
	fault   *Fault
	struck  bool
}

func newDevice() *device {
	d := &device{changed: make(chan struct{})}
	d.root = d.newNode("", syscall.S_IFDIR|0o755)
	return d
}

func (d *device) newNode(name string, mode uint32) *node {
	d.lastID++
	return &node{
		id: d.lastID, name: name, mode: mode,
		blocks: map[int]bool{}, names: map[string]*node{}, syncedNames: map[string]*node{},
	}
}

func (d *device) set(c Condition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.condition = c
	close(d.changed)
	d.changed = make(chan struct{})
}

func (d *device) heal() {
	d.set(Condition{})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = nil
}

// strikes reports whether the armed fault fails this operation.
func (d *device) strikes(n *node, isSync bool) bool {
	switch f := d.fault; {
	case f == nil:
		return false
	case d.struck:
		return f.Lasting
	case !strings.HasPrefix(n.name, f.File), f.OnlySyncs && !isSync:
		return false
	default:
		f.After--
		d.struck = f.After < 0
		return d.struck
	}
}

// admit returns the error of a change to a node, which then has no effect.
func (d *device) admit(n *node, needsBlock bool) syscall.Errno {
	switch {
	case d.strikes(n, false):
		return syscall.EIO
	case d.condition.Full && needsBlock:
		return syscall.ENOSPC
	}
	return 0
}

func (d *device) sync(n *node) syscall.Errno {
	d.delay()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.strikes(n, true) {
		n.sync()
		return 0
	}
	if !d.fault.Lasting {
		n.failSync(randomLoss(rand.New(rand.NewPCG(d.fault.Seed, 0))))
	}
	return syscall.EIO
}

// delay holds a sync for as long as the disk's condition says.
func (d *device) delay() {
	began := time.Now()
	for {
		d.mu.Lock()
		c, changed := d.condition, d.changed
		d.mu.Unlock()
		var over <-chan time.Time
		if left := c.SyncDelay - time.Since(began); !c.Stalled && left <= 0 {
			return
		} else if !c.Stalled {
			over = time.After(left)
		}
		select {
		case <-changed:
		case <-over:
		}
	}
}
