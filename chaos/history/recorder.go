package history

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/titan/titan/spec"
)

const tickInterval = 100 * time.Millisecond

// Recorder gathers a History from many goroutines.
type Recorder struct {
	ledger *os.File
	origin time.Time

	mu      sync.Mutex
	history *History
}

// NewRecorder creates the ledger and starts the run's clock.
func NewRecorder(h *History, ledgerPath string) (*Recorder, error) {
	ledger, err := os.OpenFile(ledgerPath, os.O_CREATE|os.O_EXCL|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	h.Plans, h.Schedules = map[string][]Job{}, map[string]*Schedule{}
	h.RunKeys, h.Actions.Firings = map[string]spec.Concurrency{}, map[int64]spec.Firing{}
	return &Recorder{ledger: ledger, origin: time.Now(), history: h}, nil
}

// LedgerPath returns the file that jobs append to.
func (r *Recorder) LedgerPath() string { return r.ledger.Name() }

// Now returns the present moment.
func (r *Recorder) Now() Moment {
	info, err := r.ledger.Stat()
	if err != nil {
		panic(fmt.Sprintf("the open ledger has no size: %v", err))
	}
	return Moment{At: time.Since(r.origin), Ledger: info.Size()}
}

// Record lets change edit the history, one caller at a time.
func (r *Recorder) Record(change func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.history)
}

// Tick writes the time to the ledger until ctx ends. That dates the jobs' lines
// without a process each to read a clock, and shows when the machine stalled.
func (r *Recorder) Tick(ctx context.Context) error {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		if _, err := fmt.Fprintf(r.ledger, "tick %d\n", time.Since(r.origin)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// Close reads the ledger into the history. Everything else must have stopped.
func (r *Recorder) Close() error {
	if err := r.ledger.Close(); err != nil {
		return err
	}
	text, err := os.ReadFile(r.ledger.Name())
	if err != nil {
		return err
	}
	return r.history.ParseLedger(string(text))
}
