package scheduler

import (
	"slices"
	"strings"

	"github.com/titan/titan/fsm"
)

// place assigns queued jobs, best first, until no slot is free or no job fits.
func (s *step) place() {
	c, ok := s.state.NextCandidate(fsm.Candidate{})
	if !ok {
		return
	}
	var free []*member
	for _, m := range s.roster.members {
		if m.available() && m.busy < m.Slots {
			free = append(free, m)
		}
	}
	// unfit remembers the demands that no free worker meets, so that many
	// classes with the same one cost one look at the fleet.
	unfit := map[demand]bool{}
	// Replicas come first in the queue, so none is left when the slots run out.
	for ; ok && (c.Service != 0 || len(free) > 0); c, ok = s.state.NextCandidate(c) {
		var m *member
		if c.Service != 0 {
			m = s.choose(c, s.hosts(c))
		} else if d := demandOf(c); !unfit[d] {
			if m = s.choose(c, free); m == nil {
				unfit[d] = true
			}
		}
		if m == nil {
			continue
		}
		s.assign(c, m)
		if c.Service == 0 && m.busy >= m.Slots {
			i := slices.Index(free, m)
			free = slices.Delete(free, i, i+1)
		}
	}
}

// demand is what decides which workers fit a job.
type demand struct{ tenant, tags string }

func demandOf(c fsm.Candidate) demand { return demand{c.Tenant, strings.Join(c.Tags, "\x00")} }

func (m *member) available() bool { return m.session != 0 && !m.Draining }

// lighter reports whether m has less of its slots in use than other or, at equal
// load, fewer replicas or more slots.
func (m *member) lighter(other *member) bool {
	if a, b := m.busy*other.Slots, other.busy*m.Slots; a != b {
		return a < b
	}
	if len(m.replicas) != len(other.replicas) {
		return len(m.replicas) < len(other.replicas)
	}
	return m.Slots > other.Slots
}

// choose returns the least-loaded of the workers that fit a job, unless the job
// has an affinity to one of them.
func (s *step) choose(c fsm.Candidate, workers []*member) *member {
	if c.Affinity {
		if m := s.roster.byName[s.state.ParentWorker(c.Job)]; slices.Contains(workers, m) && m.Fits(c.Tenant, c.Tags) {
			return m
		}
	}
	var best *member
	for _, m := range workers {
		if (best == nil || m.lighter(best)) && m.Fits(c.Tenant, c.Tags) {
			best = m
		}
	}
	return best
}

// hosts lists the workers that could take a replica: those without one of the
// same service and, if there are any, only those whose address has its port free.
func (s *step) hosts(c fsm.Candidate) []*member {
	taken := map[string]bool{}
	for _, m := range s.roster.members {
		if slices.ContainsFunc(m.replicas, func(r fsm.Running) bool { return r.Port == c.Port }) {
			taken[m.Address] = true
		}
	}
	var vacant, crowded []*member
	for _, m := range s.roster.members {
		switch {
		case !m.available() || !m.Fits(c.Tenant, c.Tags):
		case slices.ContainsFunc(m.replicas, func(r fsm.Running) bool { return r.Service == c.Service }):
		case taken[m.Address]:
			crowded = append(crowded, m)
		default:
			vacant = append(vacant, m)
		}
	}
	if len(vacant) > 0 {
		return vacant
	}
	return crowded
}

func (s *step) assign(c fsm.Candidate, m *member) {
	fence := s.state.LastFence + 1
	s.draft.Do(&fsm.Assign{Job: c.Job, Worker: m.Name})
	if s.state.LastFence != fence {
		panic("scheduler: the state refused an assignment to " + m.Name)
	}
	m.take(fsm.Running{Fence: fence, Service: c.Service, Port: c.Port})
	down := s.down(m.session)
	down.Assign = append(down.Assign, s.assignment(fence))
	s.out.observed.queuedAt = append(s.out.observed.queuedAt, c.QueuedAt)
}
