package scheduler

import (
	"fmt"
	"slices"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/wire"
)

func (e Connected) handle(s *step) {
	// The commit of this entry is the barrier: only a leader that is still current
	// gets to tell the worker which of its attempts count.
	s.draft.Open()
	id := e.Hello.Worker
	welcome := &wire.Welcome{Term: s.term}
	s.session(e.Session).Welcome = welcome

	m := s.roster.byName[id.Name]
	if m != nil && m.Instance != id.Instance {
		if welcome.Refusal, welcome.Later = clash(m, id); welcome.Refusal != "" || welcome.Later != "" {
			s.session(e.Session).Close = true
			return
		}
		s.config.Logger.Info("worker restarted", "worker", m.Name, "attempts_lost", m.busy+len(m.replicas))
		s.remove(m, false)
		m = nil
	}
	if m == nil {
		s.config.Logger.Info("worker joined", "worker", id.Name, "slots", id.Slots, "tags", id.Tags)
		s.draft.Do(&fsm.AddWorker{Worker: fsm.Worker{
			Name: id.Name, Instance: id.Instance, Folder: id.Folder, Boot: id.Boot, Address: id.Address, Tags: id.Tags,
			Exclusive: id.Exclusive, Tenant: id.Tenant, Slots: id.Slots, Release: id.Release,
		}})
		m = s.roster.add(s.state.Worker(id.Name), s.now.Steady)
	}
	s.hangUp(m)
	m.session, m.heard, m.standby = e.Session, s.now.Steady, 0
	s.roster.bySession[e.Session] = m
	s.noteTrouble(m, e.Hello.Trouble)
	if e.Hello.Draining {
		s.markDraining(m)
	}
	s.reconcile(m, e.Hello.Attempts)
}

// clash says why a process may not take the name of an admitted worker, for good
// or for now. It says nothing if the process is that worker, restarted.
func clash(m *member, id wire.Identity) (refusal, later string) {
	switch {
	case id.Folder == m.Folder && id.Boot > m.Boot:
		return "", ""
	case m.session != 0:
		return fmt.Sprintf("another worker named %s is running at %s: give this one another --name", m.Name, m.Address), ""
	}
	return "", fmt.Sprintf("another worker named %s, at %s, is not yet known to be lost", m.Name, m.Address)
}

func (s *step) markDraining(m *member) {
	if !s.state.Worker(m.Name).Draining {
		s.draft.Do(&fsm.MarkDraining{Name: m.Name})
	}
}

// reconcile adopts the attempts that a worker holds and that are current, kills
// the rest, and sends again those that never reached it.
func (s *step) reconcile(m *member, fences []uint64) {
	held := slices.Sorted(slices.Values(fences))
	var down wire.Down
	for _, fence := range held {
		if a, current := s.state.Attempt(fence); !current || a.Worker != m.Name {
			down.Kill = append(down.Kill, fence)
		}
	}
	for _, a := range s.state.AttemptsOn(m.Name) {
		if a.Killing {
			down.Kill = append(down.Kill, a.Fence)
		} else if _, arrived := slices.BinarySearch(held, a.Fence); !arrived {
			down.Assign = append(down.Assign, s.assignment(a.Fence))
		}
	}
	down.Drain = s.state.Worker(m.Name).Draining
	*s.down(m.session) = down
}

func (e Disconnected) handle(s *step) {
	if m := s.roster.bySession[e.Session]; m != nil {
		delete(s.roster.bySession, e.Session)
		m.session = 0
	}
}
