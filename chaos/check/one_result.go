package check

import (
	"slices"
	"strconv"

	"github.com/titan/titan/spec"
)

// oneResult holds each accepted result against what that very attempt wrote to
// the ledger. Jobs put their fence in their outputs and their attempt number in
// their exit status, so a superseded attempt's report cannot pass for another's.
func oneResult(e *evidence, v *Verdict) {
	for key, job := range e.jobs {
		if job.Type == spec.TypeService || len(job.Attempts) == 0 {
			continue
		}
		v.Examined++
		completed := 0
		for _, a := range job.Attempts {
			matchesLedger(v, key, a, e.execution(key, a.Fence))
			if a.Outcome == spec.OutcomeCompleted {
				completed++
			}
		}
		if completed > 1+e.retries(key.run) {
			v.violate("%s has %d completed attempts", key, completed)
		}
		last := job.Attempts[len(job.Attempts)-1]
		if job.State == spec.JobCompleted && !job.AllowFailure &&
			(last.Outcome != spec.OutcomeCompleted || job.Outputs["fence"] != strconv.FormatUint(last.Fence, 10)) {
			v.violate("%s completed with the outputs %v, but its last attempt is fence %d, %s", key, job.Outputs, last.Fence, last.Outcome)
		}
	}
	resultsStay(e, v)
	inputsAreAccepted(e, v)
}

func matchesLedger(v *Verdict, key jobKey, a spec.Attempt, x *execution) {
	if a.Outcome != spec.OutcomeCompleted && a.Outcome != spec.OutcomeFailed {
		return
	}
	switch {
	case x == nil || x.end == nil:
		v.violate("%s (fence %d) is recorded as %s but never reached its end: %s %s", key, a.Fence, a.Outcome, a.Signal, a.Error)
	case a.ExitCode == nil || *a.ExitCode != x.end.Exit || x.succeeded() != (a.Outcome == spec.OutcomeCompleted) || a.Worker != x.Worker:
		v.violate("%s (fence %d) exited with %d on %s, which is not the %s result recorded for it", key, a.Fence, x.end.Exit, x.Worker, a.Outcome)
	}
}

func resultsStay(e *evidence, v *Verdict) {
	for _, s := range e.Sightings {
		for _, job := range s.Run.Jobs {
			for _, seen := range job.Attempts {
				if final, kept := e.attempts[seen.Fence]; kept && seen.Outcome != "" && final.Outcome != seen.Outcome {
					v.violate("%s/%s (fence %d) was %s and became %s", s.Run.ID, job.ID, seen.Fence, seen.Outcome, final.Outcome)
				}
			}
		}
	}
}

func inputsAreAccepted(e *evidence, v *Verdict) {
	for key, executions := range e.executions {
		parent := jobKey{key.run, e.plan(key).Reads}
		for _, x := range executions {
			if parent.job != "" && !slices.ContainsFunc(e.jobs[parent].Attempts, func(a spec.Attempt) bool {
				return a.Fence == x.Saw && a.Outcome == spec.OutcomeCompleted
			}) {
				v.violate("%s got the output of fence %d, which is no accepted result of %s", key, x.Saw, parent)
			}
		}
	}
}
