package scheduler

import (
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// member is an admitted worker with what only the leader knows of it.
type member struct {
	*fsm.Worker
	// session is zero while it has none.
	session SessionID
	heard   time.Duration
	// busy counts its attempts that take a slot, and replicas lists the others.
	busy     int
	replicas []fsm.Running
	// standby is how many attempts it has asked for beyond its slots.
	standby int
	// unhealthy is set while it says that it can start nothing.
	unhealthy bool
	// tails holds the last output of its attempts, by fence.
	tails map[uint64][]byte
}

func (m *member) take(a fsm.Running) {
	if a.Service == 0 {
		m.busy++
	} else {
		m.replicas = append(m.replicas, a)
	}
}

func (m *member) release(a fsm.Running) {
	delete(m.tails, a.Fence)
	if a.Service == 0 {
		m.busy--
	} else {
		m.replicas = slices.DeleteFunc(m.replicas, func(r fsm.Running) bool { return r.Fence == a.Fence })
	}
}

// roster mirrors the state's workers.
type roster struct {
	// members is in order of name, so that every choice among them is repeatable.
	members   []*member
	byName    map[string]*member
	bySession map[SessionID]*member
}

func newRoster() roster {
	return roster{byName: map[string]*member{}, bySession: map[SessionID]*member{}}
}

// load gives every worker a fresh grace period in which to find the new leader.
func (r *roster) load(state *fsm.State, now time.Duration) {
	for _, name := range state.WorkerNames() {
		r.add(state.Worker(name), now)
	}
	for _, a := range state.Attempts() {
		r.byName[a.Worker].take(a)
	}
}

func (r *roster) position(name string) int {
	i, _ := slices.BinarySearchFunc(r.members, name, func(m *member, name string) int { return strings.Compare(m.Name, name) })
	return i
}

func (r *roster) add(w *fsm.Worker, now time.Duration) *member {
	m := &member{Worker: w, heard: now, tails: map[uint64][]byte{}}
	r.members = slices.Insert(r.members, r.position(w.Name), m)
	r.byName[w.Name] = m
	return m
}

func (s *step) noteTrouble(m *member, trouble *wire.Trouble) {
	switch {
	case trouble != nil && !m.unhealthy:
		s.config.Logger.Warn("worker unhealthy", "worker", m.Name, "reason", clip(trouble.Reason))
	case trouble == nil && m.unhealthy:
		s.config.Logger.Info("worker healthy again", "worker", m.Name)
	}
	m.unhealthy = trouble != nil
}

// hangUp ends a member's session, if it has one.
func (s *step) hangUp(m *member) {
	if m.session != 0 {
		s.session(m.session).Close = true
		delete(s.roster.bySession, m.session)
		m.session = 0
	}
}

// remove takes a worker's attempts away and forgets it. One that left says
// thereby that those never started.
func (s *step) remove(m *member, left bool) {
	for _, a := range s.state.AttemptsOn(m.Name) {
		end := &fsm.Finish{Fence: a.Fence, Outcome: spec.OutcomeLost, Exit: &fsm.Exit{Code: -1, Tail: string(m.tails[a.Fence])}}
		if left {
			end.Outcome, end.Unstarted = spec.OutcomeDrained, true
		}
		s.finish(m, a, end)
	}
	s.draft.Do(&fsm.RemoveWorker{Name: m.Name})
	s.hangUp(m)
	i := s.roster.position(m.Name)
	s.roster.members = slices.Delete(s.roster.members, i, i+1)
	delete(s.roster.byName, m.Name)
}

// excuseStall keeps a pause of the leader itself from counting as the workers' silence.
func (s *step) excuseStall() {
	if gap := s.now.Steady - s.lastStep; gap > 2*s.tick {
		for _, m := range s.roster.members {
			m.heard += gap
		}
	}
	s.lastStep = s.now.Steady
}

func (s *step) loseSilentWorkers() {
	for _, m := range slices.Clone(s.roster.members) {
		left := m.heard + s.config.WorkerTimeout - s.now.Steady
		if left > 0 {
			s.nextTick = min(s.nextTick, s.now.Steady+left)
			continue
		}
		s.config.Logger.Warn("worker lost", "worker", m.Name, "silent_for", s.config.WorkerTimeout, "attempts", m.busy+len(m.replicas))
		s.remove(m, false)
	}
}
