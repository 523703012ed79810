package disk

import (
	"math/rand/v2"
	"net/rpc"
	"os"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// control takes the calls of a Disk, in the form that net/rpc wants.
type control struct {
	dir    string
	device *device
	server *fuse.Server
}

// serve answers calls on the standard streams until they close.
func serve(dir string) error {
	c := &control{dir: dir, device: newDevice()}
	calls := rpc.NewServer()
	if err := calls.RegisterName("Control", c); err != nil {
		return err
	}
	calls.ServeConn(pipe{os.Stdin, os.Stdout})
	return c.unmount()
}

func (c *control) mount() (err error) {
	// Every change passes through the kernel, so what it has cached stays true.
	forever := 24 * time.Hour
	c.server, err = fs.Mount(c.dir, &inode{device: c.device, node: c.device.root}, &fs.Options{
		EntryTimeout: &forever, AttrTimeout: &forever, UID: uint32(os.Getuid()), GID: uint32(os.Getgid()),
		MountOptions: fuse.MountOptions{FsName: ProcessName, DirectMount: true, DisableXAttrs: true, ExplicitDataCacheControl: true},
	})
	return err
}

// unmount also empties the kernel's cache of the disk.
func (c *control) unmount() error {
	c.device.heal()
	if c.server == nil {
		return nil
	}
	// Without the right to unmount, the library asks fusermount.
	if detach(c.dir) != nil {
		if err := c.server.Unmount(); err != nil {
			return err
		}
	}
	c.server = nil
	return nil
}

func (c *control) Set(condition Condition, _ *bool) error {
	c.device.set(condition)
	return nil
}

func (c *control) Arm(fault Fault, _ *bool) error {
	c.device.mu.Lock()
	defer c.device.mu.Unlock()
	c.device.fault, c.device.struck = &fault, false
	return nil
}

func (c *control) Struck(_ bool, struck *bool) error {
	c.device.mu.Lock()
	defer c.device.mu.Unlock()
	*struck = c.device.struck
	return nil
}

func (c *control) Heal(bool, *bool) error {
	c.device.heal()
	return nil
}

func (c *control) Flush(bool, *bool) error {
	c.device.mu.Lock()
	defer c.device.mu.Unlock()
	c.device.root.settleTree(keepAll)
	return nil
}

func (c *control) CutPower(seed uint64, _ *bool) error {
	if err := c.unmount(); err != nil {
		return err
	}
	c.device.mu.Lock()
	c.device.root.settleTree(randomLoss(rand.New(rand.NewPCG(seed, 0))))
	c.device.mu.Unlock()
	return c.mount()
}

func (c *control) Erase(bool, *bool) error {
	if err := c.unmount(); err != nil {
		return err
	}
	c.device = newDevice()
	return c.mount()
}
