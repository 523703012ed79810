package workload

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

const (
	// nameLabel is on each revisited run, with the name of its workflow.
	nameLabel = "name"
	// maxOpenRevisits keeps clients from piling up while the cluster is down.
	maxOpenRevisits = 6
)

var (
	historian          = account{tenant: "history"}
	revisitedWorkflows = []string{"nightly", "weekly"}
)

// revisitRuns waits for format 2, and then revisits at least one.
func (w *Workload) revisitRuns(ctx, pace context.Context, r *rand.Rand) {
	open := make(chan struct{}, maxOpenRevisits)
	for more := w.awaitFormat2(ctx); more; more = pause(pace, r, time.Second) {
		own := rand.New(rand.NewPCG(r.Uint64(), 0))
		select {
		case open <- struct{}{}:
			w.clients.Go(func() {
				defer func() { <-open }()
				w.revisit(ctx, own)
			})
		default:
		}
	}
}

// revisit ends a run, and then submits, retries or deletes it. No answer says where a run
// is. So it comes back at any time in the three seconds after the run is due, and
// meets most runs archived and some on their way.
func (w *Workload) revisit(ctx context.Context, r *rand.Rand) {
	id, name := w.unique("revisited"), pick(r, revisitedWorkflows...)
	action := pick(r, history.Submit, history.Retry, history.DeleteRun)
	job := spec.Job{ID: "only", Command: spec.Command{Shell: "echo revisited"}}
	if job.MaxLosses = new(spec.UnlimitedLosses); action == history.Retry || r.IntN(3) == 0 {
		job.Command.Shell += "; false"
	}
	submit := func(name string) history.Call {
		s := spec.Submission{ID: id, Workflow: &spec.Workflow{Name: name, Jobs: []spec.Job{job}}, Labels: map[string]string{nameLabel: name}}
		return w.retry(ctx, w.admission(history.Submit, id, "/v1/runs", s).as(historian))
	}
	readEnded := func(status *spec.RunStatus) {
		w.endOf(ctx, historian, id)
		w.retry(ctx, read(id, status).as(historian))
	}

	var record history.Revisit
	submit(name)
	readEnded(&record.Ended)
	w.awaitClock(ctx, w.Lab.Now().Add(lab.ArchiveAfter+time.Duration(r.Int64N(int64(3*lab.ArchiveAfter)))))
	w.retry(ctx, read(id, &record.Later).as(historian))
	switch action {
	case history.Submit:
		record.Action = submit(pick(r, revisitedWorkflows...))
	case history.Retry:
		record.Action = w.retry(ctx, w.change(history.Retry, id, pick(r, "", job.ID)).as(historian))
	default:
		record.Action = w.retry(ctx, w.deleteRun(id).as(historian))
	}
	readEnded(&record.Final)
	if action == history.DeleteRun && r.IntN(2) == 0 {
		record.Reuse = submit(name)
		w.endOf(ctx, historian, id)
	}
	// A client that was given up on is reported as such.
	if ctx.Err() == nil {
		w.Recorder.Record(func(h *history.History) { h.Archive.Revisits = append(h.Archive.Revisits, record) })
	}
}
