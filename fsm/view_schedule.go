package fsm

import (
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/cron"
)

// Workflow returns a named workflow with its definition.
func (s *State) Workflow(tenant, name string) (spec.WorkflowStatus, error) {
	w, err := s.findWorkflow(tenant, name)
	if err != nil {
		return spec.WorkflowStatus{}, err
	}
	status := w.status()
	status.Definition = w.Definition
	return status, nil
}

// Workflows lists a tenant's named workflows.
func (s *State) Workflows(tenant string, p Paging) (spec.Page[spec.WorkflowStatus], error) {
	return listByName(s.workflows, scoped(tenant, ""), p, func(w *workflow) (spec.WorkflowStatus, bool) { return w.status(), true })
}

func (w *workflow) status() spec.WorkflowStatus {
	status := spec.WorkflowStatus{
		Name: w.Plan.Name, Description: w.Description, Revision: w.Revision, Jobs: len(w.Plan.Jobs), Bundle: w.Plan.Bundle,
		UpdatedAt: instant(w.UpdatedAt), UpdatedBy: w.UpdatedBy, LastCompletedAt: instant(w.LastCompletedAt),
	}
	if len(w.Plan.Params) > 0 {
		status.Params = map[string]*string{}
	}
	for _, declared := range w.Plan.Params {
		status.Params[declared.Name] = nil
		if !declared.Required {
			status.Params[declared.Name] = &declared.Default
		}
	}
	return status
}

// Schedule returns a schedule with its last and next firing.
func (s *State) Schedule(tenant, name string) (spec.ScheduleStatus, error) {
	sch, err := s.findSchedule(tenant, name)
	if err != nil {
		return spec.ScheduleStatus{}, err
	}
	return s.scheduleStatus(sch), nil
}

// Schedules lists a tenant's schedules.
func (s *State) Schedules(tenant string, p Paging) (spec.Page[spec.ScheduleStatus], error) {
	return listByName(s.schedules, scoped(tenant, ""), p, func(sch *schedule) (spec.ScheduleStatus, bool) {
		return s.scheduleStatus(sch), true
	})
}

func (s *State) scheduleStatus(sch *schedule) spec.ScheduleStatus {
	status := spec.ScheduleStatus{UpdatedAt: instant(sch.UpdatedAt), UpdatedBy: sch.UpdatedBy}
	if err := json.Unmarshal(sch.Definition, &status.Schedule); err != nil {
		panic("fsm: a stored schedule is not JSON: " + err.Error())
	}
	if status.Paused = sch.Paused; !sch.Paused && sch.ResumedAt != 0 {
		status.ResumedAt = time.Unix(sch.ResumedAt, 0).UTC()
	}
	if last := s.latestFiring(sch); last != nil {
		status.Last = new(s.firingStatus(last))
	}
	if expression, err := cron.Parse(sch.Cron, sch.Timezone); err == nil && !sch.Paused {
		status.Next = expression.Next(time.Unix(max(sch.Cursor, sch.ResumedAt), 0)).UTC()
	}
	return status
}

// latestFiring returns the firing of the latest occurrence, or nil. Only
// backfills are recorded out of order, so the search ends at the first other.
func (s *State) latestFiring(sch *schedule) *firing {
	var latest *firing
	onlyBackfills := true
	setTree(s.firings).Descend(&firing{Schedule: sch.Key, Number: sch.Firings}, func(f *firing) bool {
		if f.Schedule != sch.Key {
			return false
		}
		if latest == nil || max(f.At, f.Through) > latest.At {
			latest = f
		}
		onlyBackfills = f.Cause == byBackfill
		return onlyBackfills
	})
	if latest != nil && onlyBackfills && latest.At < sch.Cursor {
		// A long backfill has pushed all else out of the history, but not the run.
		f := s.newFiring(sch, sch.Cursor, bySchedule)
		if r := s.runOf(sch.Key, f.ID); r != nil {
			f.State, f.Run, f.FiredAt = spec.FiringFired, r.ID, r.CreatedAt
			return f
		}
	}
	return latest
}

// runOf returns the run with an id in the tenant of a schedule's key, or nil.
func (s *State) runOf(key, id string) *run {
	if number, ok := s.runIDs.Get(scoped(tenantOf(key), id)); ok {
		return s.run(number)
	}
	return nil
}

// LastFirings returns, for each of a tenant's schedules that has a history, when it
// last fired, in Unix seconds. That is zero if all that is kept was skipped.
func (s *State) LastFirings(tenant string) map[string]int64 {
	times, prefix := map[string]int64{}, scoped(tenant, "")
	mapTree(s.schedules).Ascend(prefix, func(key string, sch *schedule) bool {
		name, own := strings.CutPrefix(key, prefix)
		if own && sch.Firings > 0 {
			times[name] = 0
			setTree(s.firings).Descend(&firing{Schedule: key, Number: sch.Firings}, func(f *firing) bool {
				if f.Schedule == key && f.State != spec.FiringSkipped {
					times[name] = instant(f.FiredAt).Unix()
				}
				return f.Schedule == key && f.State == spec.FiringSkipped
			})
		}
		return own
	})
	return times
}

// Firings lists the history of a schedule, newest first.
func (s *State) Firings(tenant, name string, p Paging) (spec.Page[spec.Firing], error) {
	page := spec.Page[spec.Firing]{Items: []spec.Firing{}}
	sch, err := s.findSchedule(tenant, name)
	if err != nil {
		return page, err
	}
	from, err := p.number(math.MaxUint64)
	if err != nil {
		return page, err
	}
	setTree(s.firings).Descend(&firing{Schedule: sch.Key, Number: from}, func(f *firing) bool {
		if f.Schedule != sch.Key {
			return false
		}
		if len(page.Items) == p.length() {
			page.Next = numberCursor(f.Number)
			return false
		}
		page.Items = append(page.Items, s.firingStatus(f))
		return true
	})
	return page, nil
}

func (s *State) firingStatus(f *firing) spec.Firing {
	status := spec.Firing{
		ID: f.ID, ScheduledAt: time.Unix(f.At, 0).UTC(), FiredAt: instant(f.FiredAt), State: f.State,
		Run: f.Run, Cause: f.Cause, Reason: f.Reason, Reply: f.Reply,
	}
	// The id of a pruned run can be given to another.
	if r := s.runOf(f.Schedule, f.Run); r != nil && r.CreatedAt == f.FiredAt {
		status.RunState = r.State
	}
	if f.Through != 0 {
		status.Through = time.Unix(f.Through, 0).UTC()
	}
	return status
}
