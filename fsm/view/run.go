package view

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/titan/titan/fsm/pairs"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// RunFilter narrows a list of runs by each field that is set.
type RunFilter struct {
	State                             spec.RunState
	Workflow, Schedule, CorrelationID string
}

func (f RunFilter) admits(r *record.Run) bool {
	return (f.State == "" || f.State == r.State) &&
		(f.Workflow == "" || f.Workflow == r.Workflow) &&
		(f.Schedule == "" || f.Schedule == r.Schedule)
}

// Run returns the status of a run, without its jobs.
func (v View) Run(tenant, id string) (spec.RunStatus, error) {
	r, err := v.FindRun(tenant, id)
	if err != nil {
		return spec.RunStatus{}, err
	}
	status := runStatus(r)
	status.Interventions = interventions(r.Interventions)
	return status, nil
}

func interventions(list record.Interventions) (shown []spec.Intervention) {
	for _, i := range list {
		by, reason := record.SplitCaller(i.By)
		shown = append(shown, spec.Intervention{Action: i.Action, By: by, At: instant(i.At), Job: i.Job, Comment: cmp.Or(i.Comment, reason)})
	}
	return shown
}

// RunRevision is the cheap way to learn whether a run has changed or ended.
func (v View) RunRevision(tenant, id string) (uint64, spec.RunState, bool) {
	r := v.RunByID(tenant, id)
	if r == nil {
		return 0, "", false
	}
	return r.Revision, r.State, true
}

// Runs lists a tenant's runs, newest first.
func (v View) Runs(tenant string, f RunFilter, p Paging) (spec.Page[spec.RunStatus], error) {
	page := spec.Page[spec.RunStatus]{Items: []spec.RunStatus{}}
	from, err := p.number(math.MaxUint64)
	if err != nil {
		return page, err
	}
	for r := range v.RunsOf(tenant, f.CorrelationID, from) {
		if !f.admits(r) {
			continue
		}
		if len(page.Items) == p.length() {
			page.Next = numberCursor(r.Number)
			break
		}
		page.Items = append(page.Items, runStatus(r))
	}
	return page, nil
}

func runStatus(r *record.Run) spec.RunStatus {
	status := spec.RunStatus{
		ID: r.ID, Tenant: r.Tenant, Workflow: r.Workflow, WorkflowRevision: r.WorkflowRevision, State: r.State,
		Counts: r.Counts.ByState(), Params: pairs.Map(r.Params), CorrelationID: r.CorrelationID, Schedule: r.Schedule,
		SubmittedBy: r.By, CancelledBy: r.CancelledBy, CreatedAt: instant(r.CreatedAt), EndedAt: instant(r.EndedAt),
		Deadline: instant(r.Deadline), Revision: r.Revision,
	}
	if r.SecretList != nil {
		status.Secrets = append([]string{}, r.SecretList.Names...)
	}
	if r.ScheduledDate != "" {
		status.ScheduledAt = time.Unix(r.ScheduledAt, 0).UTC()
	}
	switch {
	case r.Overdue:
		status.Reason = fmt.Sprintf("it passed its deadline of %s", r.TimeLimit)
	case r.State.Ended():
	case r.Cancelled:
		status.Reason = "it was cancelled, and its attempts are being killed"
	case r.Held():
		status.Reason = r.Holds[r.Acquired].Waiting
	}
	return status
}

// Summary counts a tenant's jobs.
func (v View) Summary(name string) spec.Summary {
	t := v.Tenant(name)
	return spec.Summary{Counts: t.Counts.ByState(), DeadLetters: t.Dead, Ended: t.Ended}
}
