package check

import (
	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// linearStore models a key as its value, which is empty while it is absent. No
// value is written twice, so values stand in for revisions as long as the two
// pair off, which is checked too.
func linearStore(e *evidence, v *Verdict) {
	linearizable(e, v, onStore, stepStore)
	for key, calls := range e.calls {
		revisions, values := map[string]uint64{}, map[uint64]string{}
		for _, c := range calls {
			a := c.Answer
			if !onStore(c) || a.Value == "" {
				continue
			}
			if revision, seen := revisions[a.Value]; seen && revision != a.Revision {
				v.violate("the one write of %s to %s has the revisions %d and %d", a.Value, key, revision, a.Revision)
			}
			if value, seen := values[a.Revision]; seen && value != a.Value {
				v.violate("revision %d of %s is both %s and %s", a.Revision, key, value, a.Value)
			}
			revisions[a.Value], values[a.Revision] = a.Revision, a.Value
		}
	}
}

func onStore(c history.Call) bool {
	return c.Kind == history.Get || c.Kind == history.Put || c.Kind == history.Delete
}

func stepStore(value string, c history.Call) (bool, string) {
	absent := value == "" && c.Code == spec.CodeNotFound
	switch {
	case c.Kind == history.Get:
		return absent || value != "" && c.Outcome == history.OK && c.Answer.Value == value, value
	case c.Kind == history.Delete:
		return absent || c.Outcome != history.Failed, ""
	case c.Expect != nil && *c.Expect != value:
		return absent || c.Outcome == history.Unknown || c.Code == spec.CodeConflict, value
	}
	return c.Outcome != history.Failed, c.Value
}
