package check

import (
	"slices"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// ends requires that the healed cluster finished everything, and not by skipping,
// cancelling or failing what it should have run.
func ends(e *evidence, v *Verdict) {
	for _, what := range e.Unsettled {
		v.violate("gave up waiting for %s", what)
	}
	if e.Unread {
		v.violate("the runs could not be read")
	}
	for _, run := range e.Runs {
		v.Examined++
		if !run.State.Ended() {
			v.violate("%s is still %s", run.ID, run.State)
		} else if want := stateOf(run.Jobs); run.State != want {
			v.violate("%s is %s, and its jobs make it %s", run.ID, run.State, want)
		}
	}
	for key, job := range e.jobs {
		cancelled := len(e.possible(history.Cancel, key.run)) > 0
		switch {
		case !job.State.Ended():
			v.violate("%s is still %s: %s", key, job.State, job.Reason)
		case job.State == spec.JobCancelled && !cancelled:
			v.violate("%s is cancelled, which nobody asked for: %s", key, job.Reason)
		case job.State == spec.JobFailed && !mayFail(e, key):
			v.violate("%s failed with tries left: %s", key, job.Reason)
		case job.Group == "" && !cancelled && (job.State == spec.JobSkipped) == runnable(e, key):
			v.violate("%s is %s, against its `when` and the ends of its parents", key, job.State)
		}
	}
}

func stateOf(jobs []spec.JobStatus) spec.RunState {
	switch {
	case slices.ContainsFunc(jobs, func(j spec.JobStatus) bool { return j.State == spec.JobFailed && !j.AllowFailure }):
		return spec.RunFailed
	case slices.ContainsFunc(jobs, func(j spec.JobStatus) bool { return j.State == spec.JobCancelled }):
		return spec.RunCancelled
	}
	return spec.RunCompleted
}

// runnable reports whether a job's parents ended as its `when` asks.
func runnable(e *evidence, key jobKey) bool {
	plan := e.planned[key]
	allCompleted, anyFailed := true, false
	for _, id := range plan.Parents {
		parent := jobKey{key.run, id}
		state := e.jobs[parent].State
		if state == spec.JobFailed && e.planned[parent].AllowFailure {
			state = spec.JobCompleted
		}
		allCompleted = allCompleted && state == spec.JobCompleted
		anyFailed = anyFailed || state == spec.JobFailed
	}
	switch plan.When {
	case spec.WhenAlways:
		return true
	case spec.WhenFailure:
		return anyFailed
	default:
		return allCompleted
	}
}

// mayFail reports whether a job has used up what its plan allows it.
func mayFail(e *evidence, key jobKey) bool {
	plan, job := e.plan(key), e.jobs[key]
	if plan.Items != nil && job.Group == "" {
		return slices.ContainsFunc(e.commands(key), func(item jobKey) bool { return e.jobs[item].State == spec.JobFailed })
	}
	failures := 0
	for _, a := range job.Attempts {
		switch a.Outcome {
		case spec.OutcomeFailed, spec.OutcomeTimeout:
			failures++
		case spec.OutcomeLost, spec.OutcomeDrained:
			if plan.AtMostOnce {
				return true
			}
		default:
		}
	}
	// A gate has a checker of its own, and the service has no reason to fail.
	return plan.Type == spec.TypeGate || plan.Type == "" && failures > plan.Retries
}
