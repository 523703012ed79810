package check

import (
	"slices"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// gates requires that one caller at most is told that it decided a gate, that
// the gate ended that way, and that nothing below it started unapproved. The
// workload gives a run one gate and never retries such a run.
func gates(e *evidence, v *Verdict) {
	for key, plan := range e.planned {
		gate, admitted := e.jobs[key]
		if plan.Type != spec.TypeGate || !admitted {
			continue
		}
		v.Examined++
		approved, rejected := e.acknowledged(history.Approve, key.run), e.acknowledged(history.Reject, key.run)
		switch {
		case len(approved) > 0 && len(rejected) > 0:
			v.violate("%s was both approved and rejected", key)
		case len(approved) > 0 && gate.State != spec.JobCompleted, len(rejected) > 0 && gate.State != spec.JobFailed:
			v.violate("%s is %s, against the decision that was acknowledged", key, gate.State)
		case gate.State == spec.JobCompleted && len(e.possible(history.Approve, key.run)) == 0,
			gate.State == spec.JobFailed && len(e.possible(history.Reject, key.run)) == 0:
			v.violate("%s is %s, which nobody decided", key, gate.State)
		}
		for _, child := range e.Plans[key.run] {
			for _, x := range e.executions[jobKey{key.run, child.ID}] {
				if slices.Contains(child.Parents, key.job) && (len(rejected) > 0 || !e.askedBefore(history.Approve, x.Entry)) {
					v.violate("%s/%s started without the approval of its gate", key.run, child.ID)
				}
			}
		}
	}
}
