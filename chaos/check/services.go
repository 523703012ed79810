package check

import (
	"slices"

	"github.com/titan/titan/spec"
)

// services requires that, after healing, each listed address is served by a
// replica of its own, that no superseded replica lives on, and that none starts
// once the service has stopped.
func services(e *evidence, v *Verdict) {
	for _, s := range e.Services {
		v.Examined++
		distinct := slices.Compact(slices.Sorted(slices.Values(s.Answers)))
		if len(distinct) != s.Replicas || s.Processes != s.Replicas {
			v.violate("%s should have %d replicas: it has %d processes, and the fences %v answer", s.Name, s.Replicas, s.Processes, s.Answers)
		}
		for _, line := range e.Ledger {
			if s.Stopped.At > 0 && line.After(s.Stopped) && e.plan(jobKey{line.Run, line.Job}).Type == spec.TypeService {
				v.violate("%s started as fence %d after it had stopped", s.Name, line.Fence)
			}
		}
	}
}
