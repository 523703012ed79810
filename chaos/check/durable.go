package check

import "github.com/titan/titan/chaos/history"

// durable requires that whatever was acknowledged, or seen in a read, is still
// there at the end.
func durable(e *evidence, v *Verdict) {
	for run := range e.calls {
		if len(e.acknowledged(history.Submit, run)) == 0 {
			continue
		}
		v.Examined++
		if _, kept := e.runs[run]; !kept {
			v.violate("%s was acknowledged and is gone", run)
			continue
		}
		extends := e.possible(history.Extend, run)
		extended := len(extends) > 0 && requests(extends) == requests(e.acknowledged(history.Extend, run))
		for _, job := range e.Plans[run] {
			key := jobKey{run, job.ID}
			if _, kept := e.jobs[key]; !kept && (!job.Late || extended) {
				v.violate("%s was acknowledged and is gone", key)
			}
		}
	}
	for _, s := range e.Sightings {
		for _, job := range s.Run.Jobs {
			// A retry fans an each job out afresh, perhaps to nothing.
			refanned := job.Group != "" && e.retries(s.Run.ID) > 0
			if _, kept := e.jobs[jobKey{s.Run.ID, job.ID}]; !kept && !refanned {
				v.violate("%s/%s was read at %s and is gone", s.Run.ID, job.ID, s.Ended.At)
			}
		}
	}
}
