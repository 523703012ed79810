package check

import (
	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// idleRun models a run whose one job no worker fits. The zero value is no run.
type idleRun struct {
	workflow string
	state    spec.RunState
}

func linearRuns(e *evidence, v *Verdict) {
	linearizable(e, v, func(c history.Call) bool { return c.Contended }, idleRun.step)
}

func (r idleRun) step(c history.Call) (bool, idleRun) {
	ok, unknown := c.Outcome == history.OK, c.Outcome == history.Unknown
	switch {
	case r == idleRun{} && c.Kind == history.Submit:
		return unknown || ok && c.Answer.Created, idleRun{c.Value, spec.RunRunning}
	case r == idleRun{}:
		return unknown || c.Code == spec.CodeNotFound, r
	case c.Kind == history.Submit && c.Value == r.workflow:
		return unknown || ok && !c.Answer.Created, r
	case c.Kind == history.Submit:
		return unknown || c.Code == spec.CodeConflict, r
	case c.Kind == history.Cancel:
		return r.move(c, spec.RunCancelled)
	case c.Kind == history.Retry:
		return r.move(c, spec.RunRunning)
	}
	return ok && c.Answer.Value == r.workflow && c.Answer.State == r.state, r
}

// move is a cancel or a retry. With nothing to do, it may be refused or say so.
func (r idleRun) move(c history.Call, to spec.RunState) (bool, idleRun) {
	moved := 1
	if r.state == to {
		moved = 0
	}
	fits := c.Outcome == history.Unknown || moved == 0 && c.Code == spec.CodeConflict ||
		c.Outcome == history.OK && c.Answer.Jobs == moved && c.Answer.State == to
	return fits, idleRun{r.workflow, to}
}
