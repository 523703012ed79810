package workload

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

const (
	wholeTrail = "/v1/audit?all_tenants=true&limit=1000"
	// statsRuns is how many runs a workflow needs for its statistics to be compared.
	statsRuns = 4
)

// ReadArchive waits until runs and audit records have been archived, and reads the trail.
func (w *Workload) ReadArchive(ctx context.Context) error {
	return lab.Await(ctx, func() error {
		runs, runsErr := w.Lab.Archived(ctx, "runs")
		records, recordsErr := w.Lab.Archived(ctx, "audit")
		trail, err := list[spec.AuditRecord](ctx, w.Lab, wholeTrail)
		if err := errors.Join(runsErr, recordsErr, err); err != nil {
			return err
		}
		w.Recorder.Record(func(h *history.History) { h.Archive.Runs, h.Archive.Records, h.Archive.Trail = runs, records, trail })
		if runs == 0 || records == 0 {
			return fmt.Errorf("%d runs and %d audit records are archived", runs, records)
		}
		return nil
	})
}

// AskEachIndex has every server list the runs and the trail, and sum up the workflows, by
// itself. It must come after Collect, and after the servers have reached one index.
func (w *Workload) AskEachIndex(ctx context.Context) error {
	runs := map[string]int{}
	w.Recorder.Record(func(h *history.History) {
		for _, run := range h.Runs {
			runs[run.Workflow]++
		}
	})
	maps.DeleteFunc(runs, func(name string, count int) bool { return name == "" || count < statsRuns })
	questions := []history.Reply{{Path: "/v1/runs?all_tenants=true&limit=200&stale=true"}, {Path: wholeTrail + "&stale=true"}}
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		questions = append(questions, history.Reply{Path: "/v1/workflows/" + name + "/stats?stale=true&since=2001-01-01T00:00:00Z", Workflow: name})
	}
	var servers errgroup.Group
	for _, server := range w.Lab.Voters() {
		servers.Go(func() error {
			for _, reply := range questions {
				if err := lab.Await(ctx, func() error { return w.askIndex(ctx, server, &reply) }); err != nil {
					return fmt.Errorf("%s of %s: %w", reply.Path, server.Name, err)
				}
				w.Recorder.Record(func(h *history.History) { h.Archive.Replies = append(h.Archive.Replies, reply) })
			}
			return nil
		})
	}
	return servers.Wait()
}

func (w *Workload) askIndex(ctx context.Context, server *lab.Node, reply *history.Reply) error {
	ask := func(request lab.Request) error { return w.client.Do(ctx, server, request) }
	var answer any
	if reply.Workflow == "" {
		items, warning, err := pages[json.RawMessage](reply.Path, ask)
		if err != nil {
			return err
		}
		answer, reply.Count, reply.Warning = items, len(items), warning
	} else {
		var stats spec.WorkflowStats
		if err := ask(lab.Request{Path: reply.Path, Out: &stats, Timeout: pageTimeout}); err != nil {
			return err
		}
		answer, reply.Count, reply.Warning = stats, stats.Runs, stats.Warning
	}
	data, err := json.Marshal(answer)
	reply.Server, reply.Digest = server.Name, fmt.Sprintf("%.8x", sha256.Sum256(data))
	return err
}
