package process

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"
)

const sweepInterval = 500 * time.Millisecond

// Config describes the worker that a Driver runs commands for.
type Config struct {
	// Worker is its name, for messages.
	Worker string
	// DataDir must be a folder that no other living Driver on this machine has.
	DataDir string
	// Environment is what every command's starts from, less the TITAN_* in it.
	Environment []string
	// User, if set, is the account to run commands as.
	User *syscall.Credential
	// KillGrace is the time from TERM to KILL.
	KillGrace time.Duration
	Logger    *slog.Logger
}

// Driver runs the commands of one worker. No two of its tasks may have the same fence.
type Driver struct {
	config    Config
	inherited environment
	// prefix begins the mark of each of its commands.
	prefix  string
	groups  *os.File
	devNull *os.File // standard input
	// newSessions gives each command a session, and thereby a group, of its own.
	newSessions bool

	closing, closed chan struct{}
}

// Open starts the helper. Processes that are left from an earlier Driver on the same
// data folder, whose helper died with it, are killed first.
func Open(config Config) (*Driver, error) {
	if err := adoptOrphans(); err != nil {
		return nil, fmt.Errorf("become the parent of orphans: %w", err)
	}
	digest := sha256.Sum256([]byte(config.DataDir))
	folderPrefix := fmt.Sprintf("%x.", digest[:8])
	killLeftovers(folderPrefix, nil)

	d := &Driver{
		prefix:    folderPrefix + rand.Text()[:8] + ".",
		config:    config,
		inherited: inherit(config.Environment),
		closing:   make(chan struct{}),
		closed:    make(chan struct{}),

		newSessions: !leaveTerminal(),
	}
	var err error
	if d.groups, err = newMemoryFile(); err != nil {
		return nil, fmt.Errorf("create the table of process groups: %w", err)
	}
	if d.devNull, err = os.Open(os.DevNull); err != nil {
		return nil, errors.Join(err, d.groups.Close())
	}
	first, err := startHelper(d.prefix, d.groups)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the helper process: %w", err), d.groups.Close(), d.devNull.Close())
	}
	children.mu.Lock()
	children.prefixes = append(children.prefixes, d.prefix)
	children.mu.Unlock()
	go d.watch(first)
	return d, nil
}

// watch sweeps, and replaces a helper that has died.
func (d *Driver) watch(h *helper) {
	defer close(d.closed)
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-d.closing:
			if h != nil {
				_ = h.stdin.Close() // it is closed already if the helper has died
				if err := <-h.exited; err != nil {
					d.config.Logger.Warn("the helper process failed", "error", err)
				}
			}
			children.sweep()
			return
		case <-ticker.C:
		}
		children.sweep()
		if h != nil && len(h.exited) > 0 {
			d.config.Logger.Warn("the helper process ended; starting another", "error", <-h.exited)
			h = nil
		}
		if h == nil {
			var err error
			if h, err = startHelper(d.prefix, d.groups); err != nil {
				d.config.Logger.Error("cannot start the helper process", "error", err)
			}
		}
	}
}

// Close stops the helper, which kills anything that is left. Every Wait must
// have returned.
func (d *Driver) Close() error {
	close(d.closing)
	<-d.closed
	return errors.Join(d.groups.Close(), d.devNull.Close())
}

// record tells the helper which group is in a slot; zero is none. If that fails,
// the helper still has the mark to go by.
func (d *Driver) record(slot, group int) {
	if slot < 0 {
		return
	}
	var cell [groupBytes]byte
	binary.NativeEndian.PutUint32(cell[:], uint32(group))
	if _, err := d.groups.WriteAt(cell[:], int64(slot)*groupBytes); err != nil {
		d.config.Logger.Warn("cannot tell the helper process of a group", "error", err)
	}
}
