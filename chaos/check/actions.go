package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// actions holds the history of a schedule against what its receiver got. The
// receiver is always within reach and refuses no message twice, so none may fail.
func actions(e *evidence, v *Verdict) {
	a := e.Actions
	receipts := map[int64][]string{}
	for _, d := range a.Deliveries {
		v.Examined++
		at, err := time.Parse(time.RFC3339, d.ScheduledAt)
		if id := fmt.Sprint(a.Schedule, "@", at.Unix()); err != nil || d.IdempotencyKey != id || d.FiringID != id {
			v.violate("the occurrence %q arrived under the key %q and the id %q", d.ScheduledAt, d.IdempotencyKey, d.FiringID)
		}
		if f, recorded := a.Firings[at.Unix()]; !recorded || f.State == spec.FiringSkipped {
			v.violate("%s arrived, and is not on record as sent", d.FiringID)
		}
		if d.Receipt != "" {
			receipts[at.Unix()] = append(receipts[at.Unix()], d.Receipt)
		}
	}
	for second, f := range a.Firings {
		switch {
		case f.State == spec.FiringSkipped:
		case f.State != spec.FiringFired:
			v.violate("%s ended as %s: %s", f.ID, f.State, f.Reason)
		case len(receipts[second]) == 0:
			v.violate("%s is recorded as fired, and the receiver never accepted it", f.ID)
		case !slices.ContainsFunc(receipts[second], func(receipt string) bool { return strings.Contains(f.Reply, receipt) }):
			v.violate("%s is recorded with the reply %q, and got %q", f.ID, f.Reply, receipts[second])
		}
	}
	noneLeftOut(v, a)
}

// noneLeftOut allows no skip before the schedule is paused, as it has missed: all.
func noneLeftOut(v *Verdict, a history.Actions) {
	if len(a.Firings) == 0 {
		return // ends reports a schedule that never caught up
	}
	for second := slices.Min(slices.Collect(maps.Keys(a.Firings))); second <= a.Through.Unix(); second++ {
		if f, recorded := a.Firings[second]; !recorded || f.State == spec.FiringSkipped {
			v.violate("%s never fired for %d", a.Schedule, second)
		}
	}
}
