package check

import (
	"slices"
	"strings"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// cancel allows only the attempts that were on their way to start after a
// cancel is acknowledged, and none to go on once its worker has confirmed it.
func cancel(e *evidence, v *Verdict) {
	for run := range e.Plans {
		for _, c := range e.acknowledged(history.Cancel, run) {
			if c.Job == "" || c.Answer.Jobs > 0 {
				v.Examined++
				nothingFollows(e, v, c)
			}
		}
	}
	for _, s := range e.Sightings {
		for _, job := range s.Run.Jobs {
			key := jobKey{s.Run.ID, job.ID}
			for _, a := range job.Attempts {
				if x := e.execution(key, a.Fence); a.Outcome == spec.OutcomeCancelled && x != nil && x.last().After(s.Ended) {
					v.violate("%s (fence %d) wrote to the ledger after it was shown as cancelled", key, a.Fence)
				}
			}
		}
	}
}

func nothingFollows(e *evidence, v *Verdict, c history.Call) {
	reached := reach(e.Plans[c.Key], c.Job)
	assigned, sighted := fencesAfter(e, c)
	for key, executions := range e.executions {
		if group, _, _ := strings.Cut(key.job, "@"); key.run != c.Key || !reached[group] {
			continue
		}
		for _, x := range executions {
			switch {
			case !x.After(c.Ended) || e.askedBefore(history.Retry, x.Entry):
			case sighted && !assigned[x.Fence]:
				v.violate("%s (fence %d) was assigned after its cancel was acknowledged", key, x.Fence)
			case x.Saw != 0 && endedAfter(e, jobKey{key.run, e.plan(key).Reads}, x.Saw, c.Ended):
				v.violate("%s (fence %d) started on a result that came after its cancel was acknowledged", key, x.Fence)
			}
		}
	}
}

// reach returns a job and its descendants, or every job. Plans list parents first.
func reach(plan []history.Job, root string) map[string]bool {
	reached := map[string]bool{}
	for _, job := range plan {
		reached[job.ID] = root == "" || job.ID == root || slices.ContainsFunc(job.Parents, func(p string) bool { return reached[p] })
	}
	return reached
}

// fencesAfter returns the attempts in the first read of a run after a call.
func fencesAfter(e *evidence, c history.Call) (map[uint64]bool, bool) {
	for _, s := range e.Sightings {
		if s.Run.ID != c.Key || s.Began.At < c.Ended.At {
			continue
		}
		fences := map[uint64]bool{}
		for _, job := range s.Run.Jobs {
			for _, a := range job.Attempts {
				fences[a.Fence] = true
			}
		}
		return fences, true
	}
	return nil, false
}

func endedAfter(e *evidence, key jobKey, fence uint64, m history.Moment) bool {
	x := e.execution(key, fence)
	return x != nil && x.end != nil && x.end.After(m)
}
