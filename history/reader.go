package history

import (
	"context"
	"iter"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

// Reader answers one request. It reads the state that it was made with or, after a list
// that needed the index, the later one that the index was level with.
type Reader struct {
	history *History
	ctx     context.Context
	live    view.View
	// secretNames holds those of each archived run that it has read, by Scoped id.
	secretNames map[string][]string
}

// Reader returns one for a single goroutine.
func (h *History) Reader(ctx context.Context, live view.View) *Reader {
	return &Reader{history: h, ctx: ctx, live: live}
}

// holder returns the view that has a run. For one that is nowhere it returns the live
// view, which has the refusal.
func (r *Reader) holder(tenant, id string) (view.View, error) {
	stub, at, _ := r.live.Locate(tenant, id)
	if at.Segment == 0 {
		return r.live, nil
	}
	o, err := r.history.open(r.ctx, r.live.State, stub, at)
	if err != nil {
		return view.View{}, err
	}
	if r.secretNames == nil {
		r.secretNames = map[string][]string{}
	}
	r.secretNames[record.Scoped(tenant, id)] = o.state.RunAt(stub.Number).SecretNames
	return view.Of(o.state), nil
}

// ofRun answers from the view that has a run.
func ofRun[T any](r *Reader, tenant, id string, show func(view.View) (T, error)) (none T, _ error) {
	v, err := r.holder(tenant, id)
	if err != nil {
		return none, err
	}
	return show(v)
}

// Run returns the status of a run, without its jobs.
func (r *Reader) Run(tenant, id string) (spec.RunStatus, error) {
	return ofRun(r, tenant, id, func(v view.View) (spec.RunStatus, error) { return v.Run(tenant, id) })
}

// RunRevision reads nothing but the state, so a wait may call it under the state's lock.
func (r *Reader) RunRevision(tenant, id string) (revision uint64, state spec.RunState, exists bool) {
	return r.live.RunRevision(tenant, id)
}

// RunSecrets returns those of a run whose jobs the reader has returned.
func (r *Reader) RunSecrets(tenant, id string) []fsm.SealedSecret {
	secrets := r.live.RunSecrets(tenant, id)
	for _, name := range r.secretNames[record.Scoped(tenant, id)] {
		secrets = append(secrets, r.live.SealedSecret(tenant, name))
	}
	return secrets
}

// Explain returns the critical path of a run.
func (r *Reader) Explain(tenant, id string, now time.Time) (spec.RunExplanation, error) {
	return ofRun(r, tenant, id, func(v view.View) (spec.RunExplanation, error) { return v.Explain(tenant, id, now) })
}

// Job returns the status of one job.
func (r *Reader) Job(tenant, run, id string) (spec.JobStatus, error) {
	return ofRun(r, tenant, run, func(v view.View) (spec.JobStatus, error) { return v.Job(tenant, run, id) })
}

// Artifacts is view.View.Artifacts.
func (r *Reader) Artifacts(tenant, run, job string, from int32) (iter.Seq[view.JobArtifacts], error) {
	return ofRun(r, tenant, run, func(v view.View) (iter.Seq[view.JobArtifacts], error) { return v.Artifacts(tenant, run, job, from) })
}

// JobLog is view.View.JobLog.
func (r *Reader) JobLog(tenant, run, job string, fence uint64) (view.Log, error) {
	return ofRun(r, tenant, run, func(v view.View) (view.Log, error) { return v.JobLog(tenant, run, job, fence), nil })
}

// Summary counts a tenant's jobs.
func (r *Reader) Summary(tenant string) spec.Summary { return r.live.Summary(tenant) }
