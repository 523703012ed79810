package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// shareKeys submits, round after round, two runs whose jobs share a concurrency
// key, and one run too many for a key of runs. Now and then it cancels one.
func (w *Workload) shareKeys(ctx, pace context.Context, r *rand.Rand) {
	for pause(pace, r, time.Second) {
		limit := 1 + r.IntN(2)
		// Runs and jobs have separate keys, so one name does for both.
		key := spec.Concurrency{Key: fmt.Sprint("limit-", limit), Limit: limit}
		runs := []string{w.submitKeyed(ctx, r, &key, nil), w.submitKeyed(ctx, r, &key, nil)}
		for range limit + 1 {
			runs = append(runs, w.submitKeyed(ctx, r, nil, &key))
		}
		if r.IntN(3) == 0 {
			run := pick(r, runs...)
			pause(ctx, r, time.Second)
			w.retry(ctx, w.change(history.Cancel, run, ""))
			w.sight(ctx, run)
		}
		for _, run := range runs {
			w.endOf(ctx, account{}, run)
		}
	}
}

func (w *Workload) submitKeyed(ctx context.Context, r *rand.Rand, ofJobs, ofRun *spec.Concurrency) string {
	graph := make([]step, 2)
	for i := range graph {
		s := &graph[i]
		s.ID, s.Concurrency = fmt.Sprint("k", i), ofJobs
		s.first, s.later = pick(r, 0.2, 0.5, 1.2), 0.2
		s.failures = pick(r, 0, 0, 0, 1)
		s.Retries = s.failures
	}
	if ofRun != nil {
		// A run holds its key between its jobs too.
		graph[1].Parents = []string{graph[0].ID}
	}
	run, workflow := w.unique("keyed"), w.workflow("keyed", graph)
	w.plan(run, graph...)
	if workflow.Concurrency = ofRun; ofRun != nil {
		w.Recorder.Record(func(h *history.History) { h.RunKeys[run] = *ofRun })
	}
	w.retry(ctx, w.submit(run, workflow))
	return run
}
