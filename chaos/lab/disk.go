package lab

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/titan/titan/chaos/disk"
)

// CanMount returns why this machine cannot give servers disks that fail, or nil.
func CanMount(dir string) error {
	d, err := disk.Mount(dir)
	if err != nil {
		return err
	}
	return d.Close()
}

// folder is where the node keeps all that it stores.
func (n *Node) folder() string { return filepath.Join(n.lab.config.Dir, n.Name) }

// DataDir returns the node's data folder.
func (n *Node) DataDir() string { return filepath.Join(n.folder(), "data") }

// mountDisks gives each server a disk of its own.
func (l *Lab) mountDisks() (err error) {
	for _, n := range l.servers {
		if err = os.Mkdir(n.folder(), 0o755); err == nil {
			n.disk, err = disk.Mount(n.folder())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) closeDisks() {
	for _, n := range l.servers {
		if n.disk != nil {
			l.fail(n.disk.Close())
			n.disk = nil
		}
	}
}

// SetDisk changes the condition of a server's disk.
func (n *Node) SetDisk(c disk.Condition) { n.lab.fail(n.disk.Set(c)) }

// ArmDisk sets a fault waiting on a server's disk.
func (n *Node) ArmDisk(f disk.Fault) { n.lab.fail(n.disk.Arm(f)) }

// DiskStruck returns an error until that fault has struck.
func (n *Node) DiskStruck() error {
	struck, err := n.disk.Struck()
	if n.lab.fail(err); !struck {
		return errors.New("the fault is still waiting")
	}
	return nil
}

// HealDisk ends the condition of a server's disk, and its fault.
func (n *Node) HealDisk() { n.lab.fail(n.disk.Heal()) }

// CutPower kills a server, and loses a part of what it had not synced.
func (n *Node) CutPower(seed uint64) {
	n.Kill()
	n.lab.fail(n.disk.CutPower(seed))
}

// Wipe kills the node and removes its data folder.
func (n *Node) Wipe() {
	n.Kill()
	if n.disk != nil {
		n.lab.fail(n.disk.Erase())
	} else {
		n.lab.fail(os.RemoveAll(n.DataDir()))
	}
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
