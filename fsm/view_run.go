package fsm

import (
	"fmt"
	"math"
	"time"

	"github.com/titan/titan/spec"
)

// RunFilter narrows a list of runs by each field that is set.
type RunFilter struct {
	State                             spec.RunState
	Workflow, Schedule, CorrelationID string
}

func (f RunFilter) admits(r *run) bool {
	return (f.State == "" || f.State == r.State) &&
		(f.Workflow == "" || f.Workflow == r.Workflow) &&
		(f.Schedule == "" || f.Schedule == r.Schedule)
}

// Run returns the status of a run, without its jobs.
func (s *State) Run(tenant, id string) (spec.RunStatus, error) {
	r, err := s.findRun(tenant, id)
	if err != nil {
		return spec.RunStatus{}, err
	}
	return r.status(), nil
}

// RunRevision is the cheap way to learn whether a run has changed or ended.
func (s *State) RunRevision(tenant, id string) (uint64, spec.RunState, bool) {
	number, ok := s.runIDs.Get(scoped(tenant, id))
	if !ok {
		return 0, "", false
	}
	r := s.run(number)
	return r.Revision, r.State, true
}

// Runs lists a tenant's runs, newest first.
func (s *State) Runs(tenant string, f RunFilter, p Paging) (spec.Page[spec.RunStatus], error) {
	page := spec.Page[spec.RunStatus]{Items: []spec.RunStatus{}}
	from, err := p.number(math.MaxUint64)
	if err != nil {
		return page, err
	}
	index, group := s.tenantRuns, tenant
	if f.CorrelationID != "" {
		index, group = s.correlations, scoped(tenant, f.CorrelationID)
	}
	setTree(index).Descend(member{group: group, run: from}, func(m member) bool {
		if m.group != group {
			return false
		}
		r := s.run(m.run)
		if !f.admits(r) {
			return true
		}
		if len(page.Items) == p.length() {
			page.Next = numberCursor(r.Number)
			return false
		}
		page.Items = append(page.Items, r.status())
		return true
	})
	return page, nil
}

func (r *run) status() spec.RunStatus {
	status := spec.RunStatus{
		ID: r.ID, Tenant: r.Tenant, Workflow: r.Workflow, WorkflowRevision: r.WorkflowRevision, State: r.State,
		Counts: r.counts.byState(), Params: unpair(r.Params), CorrelationID: r.CorrelationID, Schedule: r.Schedule,
		SubmittedBy: r.By, CancelledBy: r.CancelledBy, CreatedAt: instant(r.CreatedAt), EndedAt: instant(r.EndedAt),
		Deadline: instant(r.Deadline), Revision: r.Revision,
	}
	if r.ScheduledDate != "" {
		status.ScheduledAt = time.Unix(r.ScheduledAt, 0).UTC()
	}
	switch {
	case r.Overdue:
		status.Reason = fmt.Sprintf("it passed its deadline of %s", r.Allowance)
	case r.State.Ended():
	case r.Cancelled:
		status.Reason = "it was cancelled, and its attempts are being killed"
	case r.held():
		status.Reason = r.Holds[r.Acquired].Waiting
	}
	return status
}

// byState leaves out the states that no job is in.
func (c *counts) byState() map[spec.JobState]int {
	states := map[spec.JobState]int{}
	for p, n := range c {
		if n > 0 {
			states[phase(p).state()] = int(n)
		}
	}
	return states
}

// Summary counts a tenant's jobs.
func (s *State) Summary(name string) spec.Summary {
	t, ok := s.tenants.Get(name)
	if !ok {
		t = &tenant{}
	}
	return spec.Summary{Counts: t.counts.byState(), DeadLetters: t.dead, Ended: t.Ended}
}

// Tenants lists those that have ever stored anything.
func (s *State) Tenants() []string { return s.tenants.Keys() }

// Workers lists the admitted workers. Only the leader knows which of them are
// unreachable.
func (s *State) Workers() []spec.WorkerStatus {
	busy := map[string]int{}
	for _, a := range s.Attempts() {
		if a.Service == 0 {
			busy[a.Worker]++
		}
	}
	statuses := make([]spec.WorkerStatus, 0, s.workers.Len())
	for _, w := range s.workers.Values() {
		status := spec.WorkerStatus{
			Name: w.Name, State: spec.WorkerReady, Address: w.Address, Tags: append([]string{}, w.Tags...), Exclusive: w.Exclusive,
			Tenant: w.Tenant, Slots: w.Slots, Running: min(busy[w.Name], w.Slots), Version: w.Release, JoinedAt: instant(w.JoinedAt),
		}
		if w.Draining {
			status.State = spec.WorkerDraining
		}
		statuses = append(statuses, status)
	}
	return statuses
}
