package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/titan/titan/fsm/record"
)

// Explainer says why jobs are where they are. It stands beside the rules that it
// puts into words, and looks at the workers once for each class of queued job.
type Explainer struct {
	state     *State
	unhealthy func(worker string) bool
	// unplaceable and unwell hold the answers so far, by class.
	unplaceable, unwell map[string]string
}

// Explainer returns one for a single goroutine. Only the leader knows which workers
// are unhealthy, so that may be nil.
func (s *State) Explainer(unhealthy func(worker string) bool) *Explainer {
	return &Explainer{state: s, unhealthy: unhealthy, unplaceable: map[string]string{}, unwell: map[string]string{}}
}

// Reason says why a job is not moving, or why it ended as it did.
func (e *Explainer) Reason(r *record.Run, j *record.Job) string {
	d := j.Details()
	switch j.Phase {
	case record.Waiting:
		return e.waitingFor(r, j)
	case record.Delayed:
		if d.Failures > 0 {
			return fmt.Sprintf("backing off before retry %d of %d", d.Failures, j.Settings.Retries)
		}
		return fmt.Sprintf("its delay is %s", j.Settings.Delay)
	case record.Queued:
		if reason := e.Unplaceable(r, j); reason != "" {
			return reason
		}
		if e.state.atLimit(r, j) {
			return fmt.Sprintf("concurrency key %s is at its limit of %d", j.Settings.Key, j.Settings.Limit)
		}
		if e.queuesForRoom(r, j) {
			return "waiting for room for the fan-out that follows it: " + e.state.describeLoad()
		}
		return kindOf(r, j).reason(e, r, j)
	case record.Running:
		if j.Killing {
			return "being killed, since " + d.Reason
		}
		return kindOf(r, j).reason(e, r, j)
	case record.Approval:
		return "waiting for approval"
	case record.Failed:
		return d.Reason + e.skippedSource(r, j)
	default:
		_, reason := d.Canceller()
		return cmp.Or(reason, d.Reason)
	}
}

// queuesForRoom reports whether a job, or the first of its class, awaits room.
func (e *Explainer) queuesForRoom(r *record.Run, j *record.Job) bool {
	if !j.Feeds {
		return false
	}
	head, _ := e.state.head(queueClass(r, j))
	first := e.state.RunAt(head.job.Run())
	return e.state.awaitsRoom(r, j) || e.state.awaitsRoom(first, e.state.JobAt(first, head.job.Position()))
}

// skippedSource adds to the stored reason of a job that failed for want of an
// output of a skipped job.
func (e *Explainer) skippedSource(r *record.Run, j *record.Job) string {
	for _, in := range j.Settings.Sources() {
		if !strings.HasPrefix(j.Details().Reason, fmt.Sprintf("it reads %s.%s, but job %[1]s (%[3]s)", in.Job, in.Key, record.Skipped.State())) {
			continue
		}
		fix := "take out its when: " + string(j.Settings.When)
		if source := e.state.JobByID(r, in.Job); !slices.Contains(j.Parents, source.Key.Position()) {
			fix = "add " + in.Job + " to its depends_on, with when: success"
		}
		return fmt.Sprintf(", because %s was skipped; to skip this job along with %[1]s, %s", in.Job, fix)
	}
	return ""
}

func (e *Explainer) waitingFor(r *record.Run, j *record.Job) string {
	if d := j.Details(); d.Pending > 0 {
		return fmt.Sprintf("waiting for room for %d of its %d items: the cluster is at its limit of jobs that have not ended (--max-open-jobs)", d.Pending, d.Items)
	}
	if j.FannedOut() {
		return fmt.Sprintf("waiting for %d of its %d items", j.Unmet, j.Details().Items)
	}
	for _, position := range j.Parents {
		if parent := e.state.JobAt(r, position); !parent.Phase.Ended() {
			if j.Unmet == 1 {
				return "waiting for " + parent.ID
			}
			return fmt.Sprintf("waiting for %s and %d more", parent.ID, j.Unmet-1)
		}
	}
	if r.Held() {
		return r.Holds[r.Acquired].Waiting
	}
	return ""
}

// ReplicaReason says why a replica is not ready, if there is more to say than that.
func (e *Explainer) ReplicaReason(hidden *record.Run, replica *record.Job) string {
	switch {
	case replica.Phase == record.Queued || replica.Phase == record.Waiting:
		return e.Reason(hidden, replica)
	case hidden.Parent.Stopped != "":
		return hidden.Parent.Stopped
	case replica.Details().Failures > 0 && !replica.Ready():
		return "restarting after " + replica.Details().Reason
	}
	return ""
}

// Unplaceable says why no worker fits a job, or nothing if one does.
func (e *Explainer) Unplaceable(r *record.Run, j *record.Job) string {
	return e.byClass(e.unplaceable, r, j, explainUnplaceable)
}

// onlyUnhealthy says so if workers fit a job and all of them are unhealthy.
func (e *Explainer) onlyUnhealthy(r *record.Run, j *record.Job) string {
	if e.unhealthy == nil {
		return ""
	}
	return e.byClass(e.unwell, r, j, func(workers []*record.Worker, needs record.Requirements) string {
		fitting := slices.DeleteFunc(workers, func(w *record.Worker) bool { return !w.Fits(needs) })
		if len(fitting) == 0 || slices.ContainsFunc(fitting, func(w *record.Worker) bool { return !e.unhealthy(w.Name) }) {
			return ""
		}
		return "every worker that fits it is unhealthy: titan worker list says why"
	})
}

func (e *Explainer) byClass(known map[string]string, r *record.Run, j *record.Job, explain func([]*record.Worker, record.Requirements) string) string {
	name := class(r, j.Settings)
	reason, ok := known[name]
	if !ok {
		reason = explain(e.state.workers.Values(), requirements(r, j))
		known[name] = reason
	}
	return reason
}

func explainUnplaceable(workers []*record.Worker, needs record.Requirements) string {
	fitted := func(r record.Requirements) bool {
		return slices.ContainsFunc(workers, func(w *record.Worker) bool { return w.Fits(r) })
	}
	if fitted(needs) {
		return ""
	}
	tags := needs.Tags
	if fitted(record.Requirements{Tenant: needs.Tenant, Tags: tags}) {
		return fmt.Sprintf("it uses %s, and every worker that would take it is too old for that: upgrade one", strings.Join(needs.Capabilities, " and "))
	}
	for _, tag := range tags {
		if !slices.ContainsFunc(workers, func(w *record.Worker) bool { return slices.Contains(w.Tags, tag) }) {
			return "no worker has tag " + tag
		}
	}
	switch {
	case len(workers) == 0:
		return "no worker has joined"
	case len(tags) > 1:
		return "no worker that takes the job has all of the tags " + strings.Join(tags, ", ")
	case len(tags) == 1:
		return "every worker with tag " + tags[0] + " is draining or another tenant's"
	}
	return "every worker is draining, exclusive or another tenant's"
}
