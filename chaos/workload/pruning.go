package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

// A short --keep would prune the runs that the other checkers need, and after a
// jump of the clock it would do so before anyone had read them. So the servers
// keep runs for days, and the runs to be pruned are made old beforehand.

const (
	// Runs expire at this interval, or at a longer one that gives maxExpiries.
	expiryInterval = 2 * time.Second
	maxExpiries    = 30
	pollPause      = 250 * time.Millisecond
)

var archivist = account{tenant: "aged"}

// agedRun is an old run and what its client does as it expires.
type agedRun struct {
	history.AgedRun
	archive archive
	// outlive is nil for a run that is only read at the end.
	outlive func(context.Context, *rand.Rand, *agedRun)
}

// AgeRuns ends runs at such times, and then moves the servers' clocks a month
// ahead, that they expire two at a time over the coming span. It must come before
// Start and the faults.
func (w *Workload) AgeRuns(ctx context.Context, span time.Duration) error {
	r := rand.New(rand.NewPCG(w.Seed, ^uint64(0)))
	count := min(maxExpiries, max(2, int(span/expiryInterval)))
	start := w.Lab.Now().Add(lab.KeepFailed)
	advanceTo := func(t time.Time) { w.Lab.AlignClocks(max(0, t.Sub(w.Lab.Now()))) }

	w.aged = []*agedRun{{AgedRun: history.AgedRun{Tenant: archivist.tenant, ID: "open", Workflow: "old"}}}
	if err := refusal(w.retry(ctx, w.submit("open", idle("old")).as(archivist))); err != nil {
		return err
	}
	// Every other pair fails. Those are kept longer, so they come first.
	for first, kept := range []time.Duration{lab.KeepFailed, lab.Keep} {
		for i := first; i < count; i += 2 {
			advanceTo(start.Add(span*time.Duration(i+1)/time.Duration(count+1) - kept))
			if err := w.endPair(ctx, r, i, kept); err != nil {
				return err
			}
		}
	}
	advanceTo(start)
	w.Recorder.Record(func(h *history.History) {
		for _, run := range w.aged {
			h.AgedRuns = append(h.AgedRuns, run.AgedRun)
		}
	})
	return nil
}

// endPair takes two runs to their end: one whose id will be used again, and one
// that will be retried.
func (w *Workload) endPair(ctx context.Context, r *rand.Rand, number int, kept time.Duration) error {
	old := func(prefix string, outlive func(context.Context, *rand.Rand, *agedRun)) *agedRun {
		record := history.AgedRun{Tenant: archivist.tenant, ID: fmt.Sprint(prefix, number), Workflow: "old", Expires: w.Lab.Now().Add(kept)}
		run := &agedRun{AgedRun: record, archive: newArchive(r, 64), outlive: outlive}
		w.aged = append(w.aged, run)
		return run
	}
	execute := func(run *agedRun) error {
		w.storeArchive(ctx, archivist, run.archive)
		return refusal(w.runWithFiles(ctx, fileRun{
			account: archivist, id: run.ID, workflow: run.Workflow, archive: run.archive, delays: []time.Duration{0}, fails: kept == lab.KeepFailed,
		}))
	}
	reused, retried := old("reused-", w.reuse), old("retried-", w.retryAtExpiry)
	var group errgroup.Group
	group.Go(func() error { return execute(reused) })
	group.Go(func() error {
		if kept == lab.KeepFailed {
			return execute(retried)
		}
		return errors.Join(
			refusal(w.retry(ctx, w.submit(retried.ID, idle(retried.Workflow)).as(archivist))),
			refusal(w.retry(ctx, w.change(history.Cancel, retried.ID, "").as(archivist))))
	})
	return group.Wait()
}

func refusal(c history.Call) error {
	if c.Outcome == history.OK {
		return nil
	}
	return fmt.Errorf("%s of %s: %s", c.Kind, c.Key, c.Error)
}

// outliveRuns gives each aged run a client. They do not keep to the pace, as
// the last run expires before that ends.
func (w *Workload) outliveRuns(ctx context.Context, r *rand.Rand) {
	for _, run := range w.aged {
		if own := rand.New(rand.NewPCG(r.Uint64(), 0)); run.outlive != nil {
			w.clients.Go(func() { run.outlive(ctx, own, run) })
		}
	}
}

// awaitClock returns when the servers' time, which can jump, has reached t.
func (w *Workload) awaitClock(ctx context.Context, t time.Time) {
	for left := t.Sub(w.Lab.Now()); left > 0 && lab.Sleep(ctx, min(left, time.Second)); {
		left = t.Sub(w.Lab.Now())
	}
}

func (w *Workload) readAged(ctx context.Context, run *agedRun) history.Call {
	return w.retry(ctx, read(run.ID, &spec.RunStatus{}).as(archivist))
}

// reuse watches a run go, and submits other files under its id. Just before, it
// starts a run on the old files, whose job needs them after the old run has gone.
func (w *Workload) reuse(ctx context.Context, r *rand.Rand, run *agedRun) {
	w.awaitClock(ctx, run.Expires.Add(-time.Second))
	w.clients.Go(func() {
		// It is refused if the old run has taken the files with it already.
		w.runWithFiles(ctx, fileRun{
			account: archivist, id: "after-" + run.ID, workflow: "new", archive: run.archive, delays: []time.Duration{3 * time.Second},
		})
	})
	for w.readAged(ctx, run).Outcome == history.OK {
		lab.Sleep(ctx, pollPause)
	}
	fresh := newArchive(r, 64)
	w.storeArchive(ctx, archivist, fresh)
	w.runWithFiles(ctx, fileRun{account: archivist, id: run.ID, workflow: "new", archive: fresh, delays: []time.Duration{0}})
}

// retryAtExpiry races the pruning of a run. If the retry wins, the run must stay.
func (w *Workload) retryAtExpiry(ctx context.Context, r *rand.Rand, run *agedRun) {
	w.awaitClock(ctx, run.Expires.Add(time.Duration(r.IntN(1000)-500)*time.Millisecond))
	w.retry(ctx, w.change(history.Retry, run.ID, "").as(archivist))
}

// readAgedRuns puts on record which of them are left.
func (w *Workload) readAgedRuns(ctx context.Context) error {
	for _, run := range w.aged {
		if call := w.readAged(ctx, run); !answered(call) {
			return refusal(call)
		}
	}
	return nil
}
