package placement

import "github.com/titan/titan/fsm/record"

// Job is a queued job as placement sees it.
type Job struct {
	Requirements record.Requirements
	// Allocation includes a slot, unless the job is a replica.
	Allocation
	// Preferred, unless nil, wins over the ranking if it is feasible.
	Preferred *Worker
	// Fragile says that one lost worker would fail it.
	Fragile bool
}

// Pass chooses workers for jobs, one after the other. While it is in use, nothing
// in its fleet may change but by Allocate.
type Pass struct {
	fleet *Fleet
	index index
}

// NewPass begins a pass over the fleet as it is now.
func (f *Fleet) NewPass() Pass {
	return Pass{fleet: f, index: newIndex(f.workers, (*Worker).hasRoom)}
}

// Full reports whether only replicas can still be placed.
func (p *Pass) Full() bool { return p.index.full() }

// Choose returns the best feasible worker for a job, or nil. The caller that
// assigns the job calls Allocate before it chooses again.
func (p *Pass) Choose(job *Job) *Worker {
	if job.Replica.Service != 0 {
		return bestOf(feasibleForReplica(p.fleet.workers, job), job.Preferred)
	}
	if w := job.Preferred; w != nil && w.eligible(job) && w.hasRoom(job.Resources) {
		return w
	}
	return p.index.best(job)
}
