package check

import (
	"reflect"
	"slices"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// archived follows each revisited run. Every chaos run ends in format 2, so one that
// archived nothing has not tested what it is meant to.
func archived(e *evidence, v *Verdict) {
	if a := e.Archive; a.Runs == 0 || a.Records == 0 {
		v.violate("archiving was not tested: %d runs and %d audit records are in segments", a.Runs, a.Records)
	}
	for _, r := range e.Archive.Revisits {
		v.Examined++
		if why := revisitViolation(r); why != "" {
			v.violate("%s, revisited at %s, %s", r.Action.Key, r.Action.Began.At, why)
		}
	}
}

func revisitViolation(r history.Revisit) string {
	c := r.Action
	switch {
	case !r.Ended.State.Ended():
		return "was never seen to end"
	case !reflect.DeepEqual(r.Later, r.Ended):
		return "no longer reads as it did when it ended"
	case c.Kind == history.Submit && c.Value != r.Ended.Workflow:
		if c.Code != spec.CodeConflict {
			return "did not keep its id from other content"
		}
	case c.Outcome != history.OK:
		return "refused a " + string(c.Kind) + ": " + c.Error
	case c.Kind == history.Retry:
		return retryViolation(r.Ended, r.Final)
	case c.Kind == history.DeleteRun && r.Final.ID != "":
		return "is still there after its delete"
	case c.Kind == history.DeleteRun:
		if r.Reuse.Kind != "" && !r.Reuse.Answer.Created {
			return "kept its id after its delete: " + r.Reuse.Error
		}
		return ""
	}
	if c.Answer.Created || !reflect.DeepEqual(r.Final, r.Ended) {
		return "was changed by a submit of its id"
	}
	return ""
}

// retryViolation is for a run of one job that always fails.
func retryViolation(before, after spec.RunStatus) string {
	if after.State != spec.RunFailed || !after.CreatedAt.Equal(before.CreatedAt) || len(after.Jobs) != 1 || len(before.Jobs) != 1 {
		return "is not the same failed run after its retry"
	}
	old, now := before.Jobs[0].Attempts, after.Jobs[0].Attempts
	if len(old) == 0 {
		return "failed without an attempt"
	}
	switch slices.IndexFunc(now, func(a spec.Attempt) bool { return reflect.DeepEqual(a, old[len(old)-1]) }) {
	case -1:
		return "lost its last attempt to its retry"
	case len(now) - 1:
		return "did not run again after its retry"
	}
	return ""
}
