package fsm

import (
	"slices"

	"github.com/titan/titan/spec"
)

// Worker is one process of a worker that the leader has admitted. It is
// replaced, never changed.
type Worker struct {
	Name     string `msgpack:"name"`
	Instance string `msgpack:"instance"`
	// Folder and Boot tell a restart from a second worker of the same name.
	Folder    string   `msgpack:"folder"`
	Boot      uint64   `msgpack:"boot"`
	Address   string   `msgpack:"address"`
	Tags      []string `msgpack:"tags,omitempty"`
	Exclusive bool     `msgpack:"exclusive,omitempty"`
	Tenant    string   `msgpack:"tenant,omitempty"`
	Slots     int      `msgpack:"slots"`
	Release   string   `msgpack:"release,omitempty"`
	JoinedAt  int64    `msgpack:"joined_at,omitempty"`
	Draining  bool     `msgpack:"draining,omitempty"`
	// Capabilities name the options of a job that it understands.
	Capabilities []string `msgpack:"capabilities,omitempty" format:"2"`
}

// Requirements are what decides which workers fit a job.
type Requirements struct {
	Tenant             string
	Tags, Capabilities []string
}

func requirements(r *run, j *job) Requirements {
	return Requirements{Tenant: r.Tenant, Tags: j.settings.Tags, Capabilities: j.settings.Needs}
}

// Fits reports whether the worker takes jobs with the requirements.
func (w *Worker) Fits(r Requirements) bool {
	return !w.Draining && (!w.Exclusive || len(r.Tags) > 0) && w.Serves(r.Tenant) && w.Offers(r)
}

// Serves reports whether the worker is shared, or the tenant's own.
func (w *Worker) Serves(tenant string) bool { return w.Tenant == "" || w.Tenant == tenant }

// Offers reports whether the worker has the tags and the capabilities.
func (w *Worker) Offers(r Requirements) bool {
	return hasAll(w.Tags, r.Tags) && hasAll(w.Capabilities, r.Capabilities)
}

func hasAll(have, wanted []string) bool {
	for _, name := range wanted {
		if !slices.Contains(have, name) {
			return false
		}
	}
	return true
}

// Worker returns the admitted worker of a name, or nil.
func (s *State) Worker(name string) *Worker {
	w, _ := s.workers.Get(name)
	return w
}

// WorkerNames lists the admitted workers, in order.
func (s *State) WorkerNames() []string { return s.workers.Keys() }

// placement finds a running attempt by its worker.
type placement struct {
	worker string
	fence  uint64
}

func (a placement) less(b placement) bool {
	if a.worker != b.worker {
		return a.worker < b.worker
	}
	return a.fence < b.fence
}

// AttemptsOn returns those of a worker that have not ended, oldest first.
func (s *State) AttemptsOn(worker string) []Running {
	var attempts []Running
	setTree(s.placements).Ascend(placement{worker: worker}, func(p placement) bool {
		if p.worker != worker {
			return false
		}
		key, _ := s.running.Get(p.fence)
		r := s.run(key.run())
		attempts = append(attempts, describe(r, s.job(r, key.position())))
		return true
	})
	return attempts
}

// AddWorker admits a worker whose name is free.
type AddWorker struct {
	Worker Worker `msgpack:"worker"`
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
		(&Finish{Fence: a.Fence, Outcome: spec.OutcomeLost, Exit: &Exit{Code: -1}}).apply(s)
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
