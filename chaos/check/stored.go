package check

import (
	"slices"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// stored requires the artifacts of every completed job to have come back whole, at the
// end or just before its run was pruned, and Titan to find all its copies sound.
func stored(e *evidence, v *Verdict) {
	if e.Store.Unsound != "" {
		v.violate("titan store verify does not come clean: %s", e.Store.Unsound)
	}
	for _, p := range e.Pipelines {
		for _, job := range p.Run.Jobs {
			if job.State != spec.JobCompleted {
				continue
			}
			v.Examined++
			key := jobKey{p.Run.ID, job.ID}
			switch i := slices.IndexFunc(p.Downloads, func(d history.Download) bool { return d.Job == job.ID }); {
			case i < 0:
				v.violate("the artifacts of %s were never downloaded", key)
			case p.Downloads[i].Error != "":
				v.violate("the artifacts of %s cannot be downloaded: %s", key, p.Downloads[i].Error)
			case p.Downloads[i].Digest != e.made(key):
				v.violate("the artifacts of %s came with the digest %s, and were made with %q", key, p.Downloads[i].Digest, e.made(key))
			}
		}
	}
}
