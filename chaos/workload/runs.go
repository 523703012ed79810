package workload

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

// SettleRuns waits until no run is running. The contended ones never end by
// themselves, so it cancels them.
func (w *Workload) SettleRuns(ctx context.Context) error {
	return lab.Await(ctx, func() error {
		running, err := list[spec.RunStatus](ctx, w.Lab, "/v1/runs?state=running&limit=1000")
		if err != nil || len(running) == 0 {
			return err
		}
		for _, run := range running {
			if strings.HasPrefix(run.ID, contendedPrefix) {
				w.try(ctx, contended(w.change(history.Cancel, run.ID, "")))
			}
		}
		return fmt.Errorf("%d are running, such as %s", len(running), running[0].ID)
	})
}

// Collect reads every run with its jobs into the evidence, and searches the
// nodes' logs for secrets.
func (w *Workload) Collect(ctx context.Context) error {
	w.Recorder.Record(func(h *history.History) { h.Unread = true })
	var runs []spec.RunStatus
	err := lab.Await(ctx, func() (err error) {
		runs, err = list[spec.RunStatus](ctx, w.Lab, "/v1/runs?limit=1000")
		return err
	})
	if err != nil {
		return err
	}
	var readers errgroup.Group
	readers.SetLimit(4)
	for i, run := range runs {
		readers.Go(func() error {
			return lab.Await(ctx, func() error { return w.Lab.Ask(ctx, lab.Request{Path: "/v1/runs/" + run.ID, Out: &runs[i]}) })
		})
		if run.Schedule != "" {
			w.plan(run.ID, tick())
		}
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	w.Recorder.Record(func(h *history.History) { h.Runs, h.Unread = runs, false })
	w.searchLogs()
	return w.readAgedRuns(ctx)
}
