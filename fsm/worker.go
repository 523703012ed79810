package fsm

import (
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// Worker returns the admitted worker of a name, or nil.
func (s *State) Worker(name string) *record.Worker {
	w, _ := s.workers.Get(name)
	return w
}

// WorkerNames lists the admitted workers, in order.
func (s *State) WorkerNames() []string { return s.workers.Keys() }

// workerAttempt finds a running attempt by its worker.
type workerAttempt struct {
	worker string
	fence  uint64
}

func (a workerAttempt) less(b workerAttempt) bool {
	if a.worker != b.worker {
		return a.worker < b.worker
	}
	return a.fence < b.fence
}

// AttemptsOn returns those of a worker that have not ended, oldest first.
func (s *State) AttemptsOn(worker string) []Running {
	var attempts []Running
	setTree(s.byWorker).Ascend(workerAttempt{worker: worker}, func(p workerAttempt) bool {
		if p.worker != worker {
			return false
		}
		key, _ := s.running.Get(p.fence)
		r := s.RunAt(key.Run())
		attempts = append(attempts, describe(r, s.JobAt(r, key.Position())))
		return true
	})
	return attempts
}

// AddWorker admits a worker whose name is free.
type AddWorker struct {
	Worker record.Worker `msgpack:"worker"`
}

func (*AddWorker) kind() string { return "add-worker" }

func (c *AddWorker) apply(s *State) {
	if s.Worker(c.Worker.Name) == nil {
		w := c.Worker
		w.JoinedAt = s.Now
		s.workers.Set(w.Name, &w)
	}
}

// SetCapabilities records those of an admitted worker. It is apart from AddWorker
// since a worker may have joined before the format had them.
type SetCapabilities struct {
	Name         string   `msgpack:"name"`
	Capabilities []string `msgpack:"capabilities,omitempty"`
}

func (*SetCapabilities) kind() string { return "set-capabilities" }

func (c *SetCapabilities) apply(s *State) {
	if old := s.Worker(c.Name); old != nil {
		w := *old
		w.Capabilities = c.Capabilities
		s.workers.Set(w.Name, &w)
	}
}

// RemoveWorker forgets a worker. Whatever attempts it still has are lost.
type RemoveWorker struct {
	Name string `msgpack:"name"`
}

func (*RemoveWorker) kind() string { return "remove-worker" }

func (c *RemoveWorker) apply(s *State) {
	if _, ok := s.workers.Delete(c.Name); !ok {
		return
	}
	for _, a := range s.AttemptsOn(c.Name) {
		(&Finish{Fence: a.Fence, Outcome: spec.OutcomeLost, Exit: &record.Exit{Code: -1}}).apply(s)
	}
}

// MarkDraining records that a worker takes no more jobs.
type MarkDraining struct {
	Name string `msgpack:"name"`
}

func (*MarkDraining) kind() string { return "mark-draining" }

func (c *MarkDraining) apply(s *State) {
	w := s.Worker(c.Name)
	if w == nil {
		return
	}
	draining := *w
	draining.Draining = true
	s.workers.Set(w.Name, &draining)
	if s.effects != nil {
		s.effects.Drains = append(s.effects.Drains, w.Name)
	}
}

// DrainWorker asks a worker to finish its attempts and leave.
type DrainWorker struct {
	Name string `msgpack:"name"`
}

func (*DrainWorker) kind() string { return "drain-worker" }

func (op *DrainWorker) perform(s *State, _ caller) (Reply, error) {
	if s.Worker(op.Name) == nil {
		return Reply{}, spec.Errorf(spec.CodeNotFound, "there is no worker %s", op.Name)
	}
	(&MarkDraining{Name: op.Name}).apply(s)
	return Reply{}, nil
}
