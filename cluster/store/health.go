package store

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"
)

// epoch lets a monotonic instant be kept in an atomic integer.
var epoch = time.Now()

// health is what a folder has learnt of its disk.
type health struct {
	hooks Hooks
	// writingSince and failedAt are offsets from epoch, and zero when unset.
	writingSince, failedAt atomic.Int64
	// logFailure stands until an append succeeds, and snapshotFailure until a snapshot does.
	logFailure, snapshotFailure lastError
	haltCause                   lastError
}

type lastError struct{ atomic.Pointer[error] }

func (l *lastError) get() error {
	if err := l.Load(); err != nil {
		return *err
	}
	return nil
}

// set reports whether there was an error and is none, or the reverse.
func (l *lastError) set(err error) (flipped bool) {
	if err == nil {
		return l.Swap(nil) != nil
	}
	return l.Swap(&err) == nil
}

// writing notes that Raft's main loop is waiting for the disk, until done is called.
func (h *health) writing() (done func()) {
	h.writingSince.Store(int64(time.Since(epoch)))
	h.tellWriting(true)
	return func() {
		h.writingSince.Store(0)
		h.tellWriting(false)
	}
}

func (h *health) tellWriting(begun bool) {
	if h.hooks.Writing != nil {
		h.hooks.Writing(begun)
	}
}

// noteLog records how a write of Raft's main loop ended.
func (h *health) noteLog(err error) {
	if err != nil {
		h.failedAt.Store(int64(time.Since(epoch)))
	}
	h.note(&h.logFailure, err)
}

func (h *health) note(last *lastError, err error) {
	if last.set(err) && h.hooks.FailureChanged != nil {
		h.hooks.FailureChanged()
	}
}

// halt refuses every later write, and tells the owner to stop.
func (h *health) halt(cause error) {
	if h.haltCause.CompareAndSwap(nil, &cause) && h.hooks.Fatal != nil {
		h.hooks.Fatal(cause)
	}
}

func (h *health) halted() error { return h.haltCause.get() }

// Stalled returns how long Raft's write in progress has taken, or zero.
func (f *Folder) Stalled() time.Duration {
	if since := f.health.writingSince.Load(); since != 0 {
		return time.Since(epoch) - time.Duration(since)
	}
	return 0
}

// SinceFailure returns how long ago a write to the log or the vote last failed, or for ever.
func (f *Folder) SinceFailure() time.Duration {
	if at := f.health.failedAt.Load(); at != 0 {
		return time.Since(epoch) - time.Duration(at)
	}
	return math.MaxInt64
}

// LogFailure returns why a write to the log or the vote failed, unless an append
// has succeeded since.
func (f *Folder) LogFailure() error { return f.health.logFailure.get() }

// Failure is LogFailure, or else why the last snapshot could not be written.
func (f *Folder) Failure() error { return cmp.Or(f.LogFailure(), f.health.snapshotFailure.get()) }
