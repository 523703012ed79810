package check

import (
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// pruning follows each aged run through the answers that its client got. That
// every other run stays is the claim of durable.
func pruning(e *evidence, v *Verdict) {
	for _, aged := range e.AgedRuns {
		v.Examined++
		run := retained{AgedRun: aged}
		for _, c := range e.tenantCalls[aged.Tenant] {
			if c.Key == aged.ID && (c.Outcome == history.OK || c.Code != "") {
				run.follow(e, v, c)
			}
		}
		if !run.gone && !run.Expires.IsZero() {
			v.violate("%s expired at %s and was never pruned", run.ID, run.Expires)
		}
	}
}

// retained is what is known of the run under an id.
type retained struct {
	history.AgedRun
	gone bool
}

func (r *retained) follow(e *evidence, v *Verdict, c history.Call) {
	switch {
	case c.Code == spec.CodeNotFound:
		if !r.gone && r.Expires.IsZero() {
			v.violate("%s is gone at %s, though it is open or has only just ended", r.ID, c.Ended.At)
		} else if early := r.Expires.Sub(latestClock(e, c)); !r.gone && early > 0 {
			v.violate("%s is gone at %s, at least %s before it expires", r.ID, c.Ended.At, early)
		}
		r.gone = true
	case c.Kind == history.Submit && r.gone:
		if !c.Answer.Created {
			v.violate("%s was pruned, but its id did not start a new run: %s", r.ID, c.Error)
			return
		}
		r.gone, r.Workflow, r.Expires = false, c.Value, time.Time{}
	case c.Outcome != history.OK:
		v.violate("a %s of %s was refused: %s", c.Kind, r.ID, c.Error)
	case r.gone:
		v.violate("%s was pruned, and is back at %s", r.ID, c.Ended.At)
	case c.Kind == history.Retry:
		r.Expires = time.Time{}
	case (c.Kind == history.Read || c.Kind == history.Wait) && c.Answer.Value != r.Workflow:
		v.violate("%s is a run of %q, and was read as one of %q", r.ID, r.Workflow, c.Answer.Value)
	}
}

// latestClock returns a time that no server's clock had passed when a call ended.
// A clock fault ends with all servers agreeing on the fastest.
func latestClock(e *evidence, c history.Call) time.Time {
	var ahead time.Duration
	for _, f := range e.Faults {
		if f.Overlaps(history.Span{From: c.Began.At, To: c.Ended.At}) {
			ahead = max(ahead, f.Ahead)
		}
	}
	return c.Clock.Add(ahead)
}
