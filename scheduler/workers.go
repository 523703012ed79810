package scheduler

import (
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/scheduler/placement"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// worker is an admitted worker with what only the leader knows of it.
type worker struct {
	placement.Worker
	// session is zero while it has none.
	session   SessionID
	lastHeard time.Duration
	// reportedCapabilities are those of its last Hello, which the state may lack.
	reportedCapabilities []string
	// tails holds the last output of its attempts, by fence.
	tails map[uint64]wire.Tail
}

// workerTable mirrors the state's workers.
type workerTable struct {
	fleet     placement.Fleet
	byName    map[string]*worker
	bySession map[SessionID]*worker
}

func newWorkerTable() workerTable {
	return workerTable{byName: map[string]*worker{}, bySession: map[SessionID]*worker{}}
}

// load gives every worker a fresh grace period in which to find the new leader.
func (t *workerTable) load(state *fsm.State, now time.Duration) {
	for _, name := range state.WorkerNames() {
		t.add(state.Worker(name), now)
	}
	for _, a := range state.Attempts() {
		t.byName[a.Worker].Allocate(allocation(a.Service, a.Port))
	}
}

func (t *workerTable) add(stored *record.Worker, now time.Duration) *worker {
	w := &worker{lastHeard: now, reportedCapabilities: stored.Capabilities, tails: map[uint64]wire.Tail{}}
	w.Worker = placement.Worker{Worker: stored, Capacity: placement.Resources{placement.Slots: int64(stored.Slots)}}
	t.fleet.Add(&w.Worker)
	t.byName[w.Name] = w
	return w
}

// sorted lists the workers by name, so that what is done to each is repeatable.
func (t *workerTable) sorted() []*worker {
	workers := make([]*worker, 0, len(t.byName))
	for _, w := range t.fleet.Workers() {
		workers = append(workers, t.byName[w.Name])
	}
	return workers
}

func (t *workerTable) connect(w *worker, session SessionID) {
	t.bySession[session] = w
	w.session, w.Connected = session, true
}

func (t *workerTable) disconnect(w *worker) {
	delete(t.bySession, w.session)
	w.session, w.Connected = 0, false
}

// reload takes up a change to a worker's record in the state.
func (s *step) reload(w *worker) { w.Worker.Worker = s.state.Worker(w.Name) }

func (s *step) setHealth(w *worker, trouble *wire.Trouble) {
	switch {
	case trouble != nil && !w.Unhealthy:
		s.config.Logger.Warn("worker unhealthy", "worker", w.Name, "reason", truncate(trouble.Reason))
	case trouble == nil && w.Unhealthy:
		s.config.Logger.Info("worker healthy again", "worker", w.Name)
	}
	w.Unhealthy = trouble != nil
}

// closeSession ends a worker's session, if it has one.
func (s *step) closeSession(w *worker) {
	if w.Connected {
		s.session(w.session).Close = true
		s.workers.disconnect(w)
	}
}

// remove takes a worker's attempts away, forgets it, and returns how many it had.
// One that left says thereby that those never started.
func (s *step) remove(w *worker, left bool) int {
	attempts := s.state.AttemptsOn(w.Name)
	for _, a := range attempts {
		tail := w.tails[a.Fence]
		end := &fsm.Finish{
			Fence: a.Fence, Outcome: spec.OutcomeLost, Exit: &record.Exit{Code: -1, Tail: string(tail.Data)}, LogEnd: s.logEnd(tail.Printed, left),
		}
		if left {
			end.Outcome, end.Unstarted = spec.OutcomeDrained, true
		}
		s.finish(w, a, end)
	}
	s.draft.Do(&fsm.RemoveWorker{Name: w.Name})
	s.closeSession(w)
	s.standby.Set(&w.Worker, 0)
	s.workers.fleet.Remove(w.Name)
	delete(s.workers.byName, w.Name)
	return len(attempts)
}

// discountPause keeps a pause of the leader itself from counting as the workers' silence.
func (s *step) discountPause() {
	if gap := s.now.Steady - s.lastStep; gap > 2*s.tick {
		for _, w := range s.workers.byName {
			w.lastHeard += gap
		}
	}
	s.lastStep = s.now.Steady
}

func (s *step) removeSilentWorkers() {
	for _, w := range s.workers.sorted() {
		left := w.lastHeard + s.config.WorkerTimeout - s.now.Steady
		if left > 0 {
			s.nextTick = min(s.nextTick, s.now.Steady+left)
			continue
		}
		lost := s.remove(w, false)
		s.config.Logger.Warn("worker lost", "worker", w.Name, "silent_for", s.config.WorkerTimeout, "attempts", lost)
	}
}
