package scheduler

import (
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/scheduler/placement"
)

// place assigns queued jobs, best first, until no worker has room or no job fits.
func (s *step) place() {
	c, ok := s.state.NextCandidate(fsm.Candidate{})
	if !ok {
		return
	}
	pass := s.standby.Extend(s.workers.fleet.NewPass())
	// Replicas come first in the queue, so none is left when the slots run out.
	for ; ok && (c.Service != 0 || !pass.Full()); c, ok = s.state.NextCandidate(c) {
		job := placement.Job{Requirements: c.Requirements, Allocation: allocation(c.Service, c.Port), Fragile: c.Fragile}
		if w := s.preferred(&c); w != nil {
			job.Preferred = &w.Worker
		}
		if chosen := pass.Choose(&job); chosen != nil && !s.awaitsReuse(&c) {
			chosen.Allocate(job.Allocation)
			s.assign(&c, s.workers.byName[chosen.Name])
		}
	}
}

// preferred returns the worker that a job goes to if that has room, or nil.
func (s *step) preferred(c *fsm.Candidate) *worker {
	switch {
	case c.Affinity:
		return s.workers.byName[s.state.ParentWorker(c.Job)]
	case c.ReadsFiles:
		return s.workers.byName[s.state.InputWorker(c.Job)]
	}
	return nil
}

// allocation is what an attempt holds on its worker. service is zero but for a replica.
func allocation(service uint64, port int) placement.Allocation {
	if service != 0 {
		return placement.Allocation{Replica: placement.Replica{Service: service, Port: port}}
	}
	return placement.Allocation{Resources: placement.OneSlot}
}

func (s *step) assign(c *fsm.Candidate, w *worker) {
	fence := s.state.LastFence + 1
	s.draft.Do(&fsm.Assign{Job: c.Job, Worker: w.Name})
	if s.state.LastFence != fence {
		panic("scheduler: the state refused an assignment to " + w.Name)
	}
	down := s.down(w.session)
	down.Assign = append(down.Assign, s.assignment(fence))
	s.out.observed.queuedAt = append(s.out.observed.queuedAt, c.QueuedAt)
}
