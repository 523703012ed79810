package process

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"
)

const sweepInterval = 500 * time.Millisecond

// Supervisor runs the commands of one worker.
type Supervisor struct {
	prefix  string
	logger  *slog.Logger
	groups  *os.File
	nothing *os.File // standard input
	// newSessions gives each command a session, and thereby a group, of its own.
	newSessions bool

	closing, closed chan struct{}
}

// NewSupervisor starts the helper. The name must be one that no other living
// Supervisor on this machine has: processes that are left from an earlier one of
// that name, whose helper died with it, are killed first.
func NewSupervisor(name string, logger *slog.Logger) (*Supervisor, error) {
	if err := adoptOrphans(); err != nil {
		return nil, fmt.Errorf("become the parent of orphans: %w", err)
	}
	digest := sha256.Sum256([]byte(name))
	lineage := fmt.Sprintf("%x.", digest[:8])
	killLeftovers(lineage, nil)

	s := &Supervisor{
		prefix:  lineage + rand.Text()[:8] + ".",
		logger:  logger,
		closing: make(chan struct{}),
		closed:  make(chan struct{}),

		newSessions: !leaveTerminal(),
	}
	var err error
	if s.groups, err = newMemoryFile(); err != nil {
		return nil, fmt.Errorf("create the table of process groups: %w", err)
	}
	if s.nothing, err = os.Open(os.DevNull); err != nil {
		return nil, errors.Join(err, s.groups.Close())
	}
	first, err := startHelper(s.prefix, s.groups)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the helper process: %w", err), s.groups.Close(), s.nothing.Close())
	}
	family.mu.Lock()
	family.prefixes = append(family.prefixes, s.prefix)
	family.mu.Unlock()
	go s.watch(first)
	return s, nil
}

// watch sweeps, and replaces a helper that has died.
func (s *Supervisor) watch(h *helper) {
	defer close(s.closed)
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing:
			if h != nil {
				_ = h.lifeline.Close() // it is closed already if the helper has died
				if err := <-h.exited; err != nil {
					s.logger.Warn("the helper process failed", "error", err)
				}
			}
			family.sweep()
			return
		case <-ticker.C:
		}
		family.sweep()
		if h != nil && len(h.exited) > 0 {
			s.logger.Warn("the helper process ended; starting another", "error", <-h.exited)
			h = nil
		}
		if h == nil {
			var err error
			if h, err = startHelper(s.prefix, s.groups); err != nil {
				s.logger.Error("cannot start the helper process", "error", err)
			}
		}
	}
}

// Close stops the helper, which kills anything that is left. Every Run must
// have returned.
func (s *Supervisor) Close() error {
	close(s.closing)
	<-s.closed
	return errors.Join(s.groups.Close(), s.nothing.Close())
}

// record tells the helper which group is in a slot; zero is none. If that fails,
// the helper still has the mark to go by.
func (s *Supervisor) record(slot, group int) {
	if slot < 0 {
		return
	}
	var cell [groupBytes]byte
	binary.NativeEndian.PutUint32(cell[:], uint32(group))
	if _, err := s.groups.WriteAt(cell[:], int64(slot)*groupBytes); err != nil {
		s.logger.Warn("cannot tell the helper process of a group", "error", err)
	}
}
