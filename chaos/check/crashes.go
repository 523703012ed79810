package check

import (
	"slices"
	"time"

	"github.com/titan/titan/chaos/history"
)

// shutdownTime is how long after a fault a node may still be exiting over it.
const shutdownTime = 15 * time.Second

// crashes allows a node to exit by itself only over a bad disk or damaged files,
// and even then not to panic.
func crashes(e *evidence, v *Verdict) {
	v.Examined = len(e.Faults)
	for _, exit := range e.Exits {
		excused := slices.ContainsFunc(e.Faults, func(f history.Fault) bool {
			return slices.Contains(f.Stoppable, exit.Node) && f.Overlaps(history.Span{From: exit.At - shutdownTime, To: exit.At})
		})
		if exit.Panic || !excused {
			v.violate("%s ended at %s with %s:\n%s", exit.Node, exit.At, exit.Status, exit.Log)
		}
	}
}
