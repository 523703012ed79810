package scheduler

import (
	"slices"

	"github.com/titan/titan/fsm"
)

// place assigns queued jobs, best first, until no worker has room or no job fits.
func (s *step) place() {
	c, ok := s.state.NextCandidate(fsm.Candidate{})
	if !ok {
		return
	}
	v := newVacancies(s.roster.members)
	// Replicas come first in the queue, so none is left when the room runs out.
	for ; ok && (c.Service != 0 || len(v.open) > 0); c, ok = s.state.NextCandidate(c) {
		var preferred, m *member
		if c.Affinity {
			preferred = s.roster.byName[s.state.ParentWorker(c.Job)]
		}
		if c.Service != 0 {
			m = s.chooseHost(c, preferred)
		} else {
			m = v.choose(c, preferred)
		}
		if m == nil {
			continue
		}
		if s.assign(c, m); !m.hasRoom() {
			delete(v.open, m)
		}
	}
}

func (m *member) available() bool { return m.session != 0 && !m.Draining && !m.unhealthy }

func (m *member) hasRoom() bool { return m.busy < m.Slots+m.standby }

func (s *step) chooseHost(c fsm.Candidate, preferred *member) *member {
	switch hosts := s.hosts(c); {
	case len(hosts) == 0:
		return nil
	case slices.Contains(hosts, preferred):
		return preferred
	default:
		return slices.MinFunc(hosts, func(a, b *member) int { return a.load().compare(b.load()) })
	}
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
		case !m.available() || !m.Fits(c.Requirements):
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
