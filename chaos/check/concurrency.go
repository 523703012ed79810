package check

import (
	"fmt"
	"slices"

	"github.com/titan/titan/spec"
)

// holder is a stretch of the ledger through which a job or a run must have held
// its key. A command that was killed wrote no end, and counts only at its start.
type holder struct {
	name     string
	from, to int64
}

// concurrency requires that the ledger never shows more holders of a key at once
// than its limit. A lost attempt may run on beside the next holder, so it does
// not count, as long as something did keep its worker from the leader.
func concurrency(e *evidence, v *Verdict) {
	ofJobs, ofRuns := map[spec.Concurrency][]holder{}, map[spec.Concurrency][]holder{}
	runs := map[string]holder{}
	for key, executions := range e.executions {
		for _, x := range executions {
			if e.attempts[x.Fence].Outcome == spec.OutcomeLost && silenced(e, x, &execution{Entry: x.last()}) {
				continue
			}
			h := holder{fmt.Sprintf("%s (fence %d)", key, x.Fence), x.Offset, x.last().Offset}
			if c := e.plan(key).Concurrency; c != nil {
				ofJobs[*c] = append(ofJobs[*c], h)
			}
			if run, seen := runs[key.run]; seen {
				h.from, h.to = min(h.from, run.from), max(h.to, run.to)
			}
			runs[key.run] = holder{key.run, h.from, h.to}
		}
	}
	for run, c := range e.RunKeys {
		if h, ran := runs[run]; ran {
			ofRuns[c] = append(ofRuns[c], h)
		}
	}
	withinLimits(v, "jobs", ofJobs)
	withinLimits(v, "runs", ofRuns)
}

func withinLimits(v *Verdict, kind string, keys map[spec.Concurrency][]holder) {
	for c, holders := range keys {
		for _, starting := range holders {
			v.Examined++
			var names []string
			for _, h := range holders {
				if h.from <= starting.from && starting.from <= h.to {
					names = append(names, h.name)
				}
			}
			if slices.Sort(names); len(names) > c.Limit {
				v.violate("%d %s held the key %s at once, with a limit of %d: %v", len(names), kind, c.Key, c.Limit, names)
			}
		}
	}
}
