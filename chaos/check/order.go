package check

import (
	"slices"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// order requires the ledger to show each parent finished before a child starts.
func order(e *evidence, v *Verdict) {
	for key, executions := range e.executions {
		plan := e.plan(key)
		for _, child := range executions {
			for _, parent := range plan.Parents {
				for _, command := range e.commands(jobKey{key.run, parent}) {
					v.Examined++
					follows(e, v, child, plan.When, command)
				}
			}
		}
	}
}

func follows(e *evidence, v *Verdict, child *execution, when spec.When, parent jobKey) {
	plan, executions := e.plan(parent), e.executions[parent]
	switch plan.Type {
	case spec.TypeGate:
		return // the gates checker knows when it was decided
	case spec.TypeService:
		if !slices.ContainsFunc(executions, func(x *execution) bool { return x.Offset < child.Offset }) {
			v.violate("%s/%s started before the service %s", child.Run, child.Job, parent)
		}
		return
	default:
	}
	succeeded := slices.ContainsFunc(executions, func(x *execution) bool { return x.succeeded() && x.end.Offset < child.Offset })
	if when == "" && !plan.AllowFailure && !succeeded {
		v.violate("%s/%s (fence %d) started before %s had succeeded", child.Run, child.Job, child.Fence, parent)
	}
	for _, x := range executions {
		// A lost attempt may run on, and a retry runs the parent again. A lost
		// child may itself start late, but the parent has ended by then too.
		excused := e.attempts[x.Fence].Outcome == spec.OutcomeLost || e.askedBefore(history.Retry, x.Entry) && x.Fence > child.Fence
		if x.last().Offset > child.Offset && !excused {
			v.violate("%s/%s (fence %d) started before %s (fence %d) had ended", child.Run, child.Job, child.Fence, parent, x.Fence)
		}
	}
}
