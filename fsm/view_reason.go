package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// ReasonNoSlot is that of a queued job which, as far as the state knows, a worker fits.
const ReasonNoSlot = "waiting for a free slot"

// reason says why a job is not moving, or why it ended as it did.
func (v viewer) reason(r *run, j *job) string {
	d := j.detail()
	switch j.Phase {
	case waiting:
		return v.waitingFor(r, j)
	case delayed:
		if d.Failures > 0 {
			return fmt.Sprintf("backing off before retry %d of %d", d.Failures, j.settings.Retries)
		}
		return fmt.Sprintf("its delay is %s", j.settings.Delay)
	case queued:
		if misfit := v.misfit(r, j); misfit != "" {
			return misfit
		}
		if v.atLimit(r, j) {
			return fmt.Sprintf("concurrency key %s is at its limit of %d", j.settings.Key, j.settings.Limit)
		}
		if v.queuesForRoom(r, j) {
			return "waiting for room for the fan-out that follows it: " + v.describeLoad()
		}
		if r.Service != nil {
			return "each replica needs a worker of its own"
		}
		return ReasonNoSlot
	case running:
		if j.Killing {
			return "being killed, since " + d.Reason
		}
		if j.Fence == 0 {
			return v.startingService(v.run(d.Service))
		}
		return ""
	case approval:
		return "waiting for approval"
	case failed:
		return d.Reason + v.skippedSource(r, j)
	default:
		_, reason := d.canceller()
		return cmp.Or(reason, d.Reason)
	}
}

// queuesForRoom reports whether a job, or the first of its class, awaits room.
func (v viewer) queuesForRoom(r *run, j *job) bool {
	if !j.feeds {
		return false
	}
	head, _ := v.head(queueClass(r, j))
	first := v.run(head.job.run())
	return v.awaitsRoom(r, j) || v.awaitsRoom(first, v.job(first, head.job.position()))
}

// skippedSource adds to the stored reason of a job that failed for want of an
// output of a skipped job.
func (v viewer) skippedSource(r *run, j *job) string {
	for _, in := range j.settings.sources() {
		if !strings.HasPrefix(j.detail().Reason, fmt.Sprintf("it reads %s.%s, but job %[1]s (%[3]s)", in.Job, in.Key, skipped.state())) {
			continue
		}
		fix := "take out its when: " + string(j.settings.When)
		if source := v.jobByID(r, in.Job); !slices.Contains(j.Parents, source.Key.position()) {
			fix = "add " + in.Job + " to its depends_on, with when: success"
		}
		return fmt.Sprintf(", because %s was skipped; to skip this job along with %[1]s, %s", in.Job, fix)
	}
	return ""
}

func (v viewer) waitingFor(r *run, j *job) string {
	if j.fannedOut() {
		return fmt.Sprintf("waiting for %d of its %d items", j.unmet, j.detail().Items)
	}
	for _, position := range j.Parents {
		if parent := v.job(r, position); !parent.Phase.ended() {
			if j.unmet == 1 {
				return "waiting for " + parent.ID
			}
			return fmt.Sprintf("waiting for %s and %d more", parent.ID, j.unmet-1)
		}
	}
	if r.held() {
		return r.Holds[r.Acquired].Waiting
	}
	return ""
}

func (v viewer) startingService(hidden *run) string {
	for replica := range v.jobsOf(hidden) {
		if reason := v.replicaReason(hidden, replica); reason != "" {
			return reason
		}
	}
	return "waiting for the service to be ready"
}

func (v viewer) replicaReason(hidden *run, replica *job) string {
	switch {
	case replica.Phase == queued || replica.Phase == waiting:
		return v.reason(hidden, replica)
	case hidden.Service.Stopped != "":
		return hidden.Service.Stopped
	case replica.detail().Failures > 0 && !replica.ready():
		return "restarting after " + replica.detail().Reason
	}
	return ""
}

// misfit says why no worker fits a job, or nothing if one does.
func (v viewer) misfit(r *run, j *job) string {
	name := class(r, j.settings)
	reason, known := v.misfits[name]
	if !known {
		reason = explainMisfit(v.workers.Values(), requirements(r, j))
		v.misfits[name] = reason
	}
	return reason
}

func explainMisfit(workers []*Worker, needs Requirements) string {
	fitted := func(r Requirements) bool {
		return slices.ContainsFunc(workers, func(w *Worker) bool { return w.Fits(r) })
	}
	if fitted(needs) {
		return ""
	}
	tags := needs.Tags
	if fitted(Requirements{Tenant: needs.Tenant, Tags: tags}) {
		return fmt.Sprintf("it uses %s, and every worker that would take it is too old for that: upgrade one", strings.Join(needs.Capabilities, " and "))
	}
	for _, tag := range tags {
		if !slices.ContainsFunc(workers, func(w *Worker) bool { return slices.Contains(w.Tags, tag) }) {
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

// OnlyUnhealthy says so if workers fit a job and all of them are unhealthy, which
// only the leader knows.
func (s *State) OnlyUnhealthy(needs Requirements, unhealthy func(worker string) bool) (reason string) {
	mapTree(s.workers).Scan(func(name string, w *Worker) bool {
		if !w.Fits(needs) {
			return true
		}
		if !unhealthy(name) {
			reason = ""
			return false
		}
		reason = "every worker that fits it is unhealthy: titan worker list says why"
		return true
	})
	return reason
}
