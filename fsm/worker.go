package fsm

import (
	"slices"

	"github.com/titan/titan/execution"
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

// AddWorker admits a worker whose name is free.
type AddWorker struct {
	Worker record.Worker `msgpack:"worker"`
}

func (*AddWorker) kind() string { return "add-worker" }

func (c *AddWorker) apply(s *State) {
	if s.Worker(c.Worker.Name) == nil {
		w := c.Worker
		w.JoinedAt, w.Cordoned = s.Now, s.workerRule(w.Name).Cordoned
		if s.Format >= 2 {
			w.JoinedAfter = s.LastFence
		}
		s.workers.Set(w.Name, &w)
		s.forgetLoss(w.Name)
	}
}

// DescribeWorker records what an admitted worker says of itself. It is apart from AddWorker
// since a worker may have joined before the format had these fields, and an upgrade changes some.
type DescribeWorker struct {
	Name             string              `msgpack:"name"`
	Release          string              `msgpack:"release,omitempty"`
	Capabilities     []string            `msgpack:"capabilities,omitempty"`
	Resources        execution.Resources `msgpack:"resources,omitempty"`
	Cgroups          string              `msgpack:"cgroups,omitempty"`
	ContainerRuntime string              `msgpack:"container_runtime,omitempty"`
	Upgrades         int                 `msgpack:"upgrades,omitempty"`
	UpgradeError     string              `msgpack:"upgrade_error,omitempty"`
}

func (*DescribeWorker) kind() string { return "describe-worker" }

func (c *DescribeWorker) apply(s *State) {
	s.changeWorker(c.Name, func(w *record.Worker) {
		w.Release, w.Capabilities, w.Cgroups, w.ContainerRuntime = c.Release, c.Capabilities, c.Cgroups, c.ContainerRuntime
		w.Upgrades, w.UpgradeError = c.Upgrades, c.UpgradeError
		if c.Resources.Covers(s.Allotted(w)) {
			w.Resources = c.Resources
		}
	})
}

// Describes reports whether the command would leave a worker as it is.
func (c *DescribeWorker) Describes(w *record.Worker) bool {
	return c.Release == w.Release && slices.Equal(c.Capabilities, w.Capabilities) && slices.Equal(c.Resources, w.Resources) &&
		c.Cgroups == w.Cgroups && c.ContainerRuntime == w.ContainerRuntime && c.Upgrades == w.Upgrades && c.UpgradeError == w.UpgradeError
}

// changeWorker replaces the record of an admitted worker, and reports whether there is one.
func (s *State) changeWorker(name string, change func(*record.Worker)) bool {
	old := s.Worker(name)
	if old == nil {
		return false
	}
	w := new(*old)
	change(w)
	s.workers.Set(name, w)
	if s.effects != nil {
		s.effects.Workers = append(s.effects.Workers, name)
	}
	return true
}

// RemoveWorker forgets a worker. Whatever attempts it still has are lost.
type RemoveWorker struct {
	Name string `msgpack:"name"`
	// Lost says that it went without leaving, and Attempts how many it had then.
	Lost     bool `msgpack:"lost,omitempty" format:"2"`
	Attempts int  `msgpack:"attempts,omitempty" format:"2"`
}

func (*RemoveWorker) kind() string { return "remove-worker" }

func (c *RemoveWorker) apply(s *State) {
	w, ok := s.workers.Delete(c.Name)
	if !ok {
		return
	}
	if c.Lost {
		s.noteLoss(record.LostWorker{Name: w.Name, Tenant: w.Tenant, At: s.Now, Attempts: c.Attempts})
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
	s.changeWorker(c.Name, func(w *record.Worker) { w.Draining = true })
}
