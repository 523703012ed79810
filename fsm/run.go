package fsm

import (
	"slices"
	"time"

	"github.com/titan/titan/spec"
)

// run is one execution of a workflow or, when Service is set, the hidden run
// whose jobs are the replicas of a service.
type run struct {
	Number   uint64 `msgpack:"number"`
	Tenant   string `msgpack:"tenant"`
	ID       string `msgpack:"id"`
	Digest   string `msgpack:"digest,omitempty"`
	Workflow string `msgpack:"workflow,omitempty"`
	// WorkflowRevision is set for a run of a named workflow.
	WorkflowRevision int      `msgpack:"workflow_revision,omitempty"`
	Env              []string `msgpack:"env,omitempty"`
	Params           []string `msgpack:"params,omitempty"`
	Payload          string   `msgpack:"payload,omitempty"`
	CorrelationID    string   `msgpack:"correlation_id,omitempty"`
	Schedule         string   `msgpack:"schedule,omitempty"`
	// ScheduledAt is in Unix seconds, and ScheduledDate is its date in the
	// schedule's zone. The date is empty when the run has no such time.
	ScheduledAt   int64       `msgpack:"scheduled_at,omitempty"`
	ScheduledDate string      `msgpack:"scheduled_date,omitempty"`
	By            string      `msgpack:"by,omitempty"`
	CreatedAt     int64       `msgpack:"created_at"`
	Bundles       []string    `msgpack:"bundles,omitempty"`
	Settings      []*settings `msgpack:"settings"`
	NextPosition  int32       `msgpack:"next_position"`
	Edges         int         `msgpack:"edges,omitempty"`
	// Services holds the positions of the jobs of that type.
	Services []int32 `msgpack:"services,omitempty"`
	// OnFailure becomes the job Handler when the run would end failed.
	OnFailure *plannedJob `msgpack:"on_failure,omitempty"`
	Handler   JobKey      `msgpack:"handler,omitempty"`
	// The run starts once it has acquired all of Holds, in order.
	Holds    []hold `msgpack:"holds,omitempty"`
	Acquired int    `msgpack:"acquired,omitempty"`
	// Deadline is when Allowance runs out. It is zero until that starts to count.
	Allowance time.Duration `msgpack:"allowance,omitempty"`
	Deadline  int64         `msgpack:"deadline,omitempty"`

	State       spec.RunState `msgpack:"state"`
	Revision    uint64        `msgpack:"revision"`
	EndedAt     int64         `msgpack:"ended_at,omitempty"`
	Overdue     bool          `msgpack:"overdue,omitempty"`
	Cancelled   bool          `msgpack:"cancelled,omitempty"`
	CancelledBy string        `msgpack:"cancelled_by,omitempty"`
	// Service is replaced, never changed.
	Service *hosting `msgpack:"service,omitempty"`

	counts counts
	dead   int
	load   runLoad
	// secrets names those that its jobs use. It is replaced, never changed.
	secrets    []string
	generation uint64
}

func (r *run) held() bool { return r.Acquired < len(r.Holds) }

func (s *State) run(number uint64) *run {
	r, _ := s.runs.Get(number)
	return r
}

func (s *State) findRun(tenant, id string) (*run, error) {
	number, ok := s.runIDs.Get(scoped(tenant, id))
	if !ok {
		return nil, spec.Errorf(spec.CodeNotFound, "tenant %s has no run %s", tenant, id)
	}
	return s.run(number), nil
}

// editRun returns a run that may be changed. Every function that changes a job
// expects its run to come from here.
func (s *State) editRun(number uint64) *run {
	r := s.run(number)
	if r.generation == s.generation {
		return r
	}
	own := *r
	own.generation = s.generation
	own.Bundles, own.Settings, own.Services = slices.Clip(r.Bundles), slices.Clip(r.Settings), slices.Clip(r.Services)
	s.runs.Set(number, &own)
	return &own
}

// addRun numbers and stores a run that has no jobs yet.
func (s *State) addRun(r *run) {
	s.LastRun++
	r.Number, r.CreatedAt, r.State, r.generation = s.LastRun, s.Now, spec.RunRunning, s.generation
	r.Bundles, r.Settings = slices.Clip(r.Bundles), slices.Clip(r.Settings)
	s.runs.Load(r.Number, r)
	s.indexContent(r)
	s.indexRunName(r, enter)
	s.indexRunState(r, enter)
}

// removeRun drops an ended run with its jobs.
func (s *State) removeRun(r *run) {
	s.indexRunState(r, leave)
	s.indexRunName(r, leave)
	for _, j := range slices.Collect(s.jobsOf(r)) {
		s.removeJob(r, j)
	}
	s.grow(r, -r.load.bytes)
	s.runs.Delete(r.Number)
}

// indexRunName keeps the indexes that last as long as the run.
func (s *State) indexRunName(r *run, c change) {
	for _, hash := range r.Bundles {
		s.useBundle(r.Tenant, hash, c)
	}
	if r.Service != nil {
		return
	}
	if c == enter {
		s.runIDs.Set(scoped(r.Tenant, r.ID), r.Number)
	} else {
		s.runIDs.Delete(scoped(r.Tenant, r.ID))
	}
	update(s.tenantRuns, member{group: r.Tenant, run: r.Number}, c)
	if r.CorrelationID != "" {
		update(s.correlations, member{group: scoped(r.Tenant, r.CorrelationID), run: r.Number}, c)
	}
}

// indexRunState keeps the indexes that depend on how far the run has come.
func (s *State) indexRunState(r *run, c change) {
	if r.State.Ended() {
		update(s.ended, ending{failed: r.State == spec.RunFailed, at: r.EndedAt, run: r.Number}, c)
		s.endedJobs += int(c) * r.counts.total()
		s.endedBytes += int(c) * r.load.bytes
		if r.State == spec.RunFailed {
			s.failedJobs += int(c) * r.counts.total()
		}
		return
	}
	for _, h := range r.Holds[:r.Acquired] {
		count(s.holders, h.Key, c)
	}
	if r.held() {
		update(s.waiters, member{group: r.Holds[r.Acquired].Key, run: r.Number}, c)
	}
	if r.Overdue {
		update(s.overdue, member{run: r.Number}, c)
	} else if r.Deadline != 0 {
		update(s.timers, timer{at: r.Deadline, kind: runTimer, number: r.Number}, c)
	}
}

// changeRun is the one way in which a run's state, holds or deadline change.
func (s *State) changeRun(r *run, set func()) {
	s.indexRunState(r, leave)
	set()
	r.Revision++
	s.indexRunState(r, enter)
}

// conclude ends a run that has no open job, unless its on_failure job is due.
func (s *State) conclude(r *run) {
	state := spec.RunCompleted
	switch {
	case r.dead > 0 || r.Overdue:
		state = spec.RunFailed
	case r.counts[cancelled] > 0:
		state = spec.RunCancelled
	}
	if state == spec.RunFailed && r.OnFailure != nil && r.Handler == 0 && !r.Cancelled {
		handler := &job{ID: r.OnFailure.ID, Argv: r.OnFailure.Argv, Settings: r.OnFailure.Settings}
		s.addJob(r, handler)
		r.Handler = handler.Key
		s.unblocked = append(s.unblocked, handler.Key)
		return
	}
	released := r.Holds[:r.Acquired]
	s.changeRun(r, func() { r.State, r.EndedAt, r.Acquired = state, s.Now, 0 })
	if r.Service != nil {
		s.closeService(r)
	}
	if state == spec.RunCompleted && r.WorkflowRevision != 0 {
		s.noteCompleted(r)
	}
	for _, h := range released {
		s.wake(h.Key)
	}
}
