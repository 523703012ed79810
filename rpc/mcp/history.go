package mcp

import (
	"context"
	"fmt"
	"time"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/past"
)

// period is the part of a tool's arguments that picks a span of time.
type period struct {
	Since string `json:"since,omitempty" jsonschema:"Only from this time on: an age such as 30d or 2h, a date in UTC, or RFC 3339."`
	Until string `json:"until,omitempty" jsonschema:"Only before this time, written as since is."`
}

func (p period) bounds() (since, until time.Time, err error) {
	now := time.Now()
	if since, err = parsePast("since", p.Since, now); err == nil {
		until, err = parsePast("until", p.Until, now)
	}
	return since, until, err
}

// parsePast takes an age too, since an assistant may not know the date.
func parsePast(argument, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := past.Parse(text, now)
	if err != nil {
		return t, fmt.Errorf("%s %.60q: %w", argument, text, err)
	}
	return t, nil
}

type runsArguments struct {
	State    spec.RunState     `json:"state,omitempty" jsonschema:"Only runs in this state."`
	Workflow string            `json:"workflow,omitempty" jsonschema:"Only runs of this workflow."`
	Schedule string            `json:"schedule,omitempty" jsonschema:"Only runs that this schedule started."`
	Search   string            `json:"search,omitempty" jsonschema:"A part of the run's id or of its workflow's name, in any case. It is plain text, not a pattern."`
	By       string            `json:"by,omitempty" jsonschema:"Only runs that this person or token started."`
	Labels   map[string]string `json:"labels,omitempty" jsonschema:"Only runs with all of these labels."`
	Params   map[string]string `json:"params,omitempty" jsonschema:"Only runs with all of these values of params."`
	period
	paging
}

type statsArguments struct {
	Name name `json:"name" jsonschema:"The workflow's name."`
	period
}

type statsReport struct {
	spec.WorkflowStats
	MoreJobs int `json:"more_jobs,omitempty" jsonschema:"How many faster jobs are left out."`
}

type explanation struct {
	spec.RunExplanation
	MoreSteps int `json:"more_steps,omitempty" jsonschema:"How many shorter steps are left out of path. The totals include them."`
}

type auditArguments struct {
	By     string `json:"by,omitempty" jsonschema:"Only changes by this person or token."`
	Run    string `json:"run,omitempty" jsonschema:"Only changes that started or acted on this run."`
	Action string `json:"action,omitempty" jsonschema:"Only this action, in full, such as job.approve, run.cancel or secret.set."`
	period
	paging
}

func (t *tools) addHistoryTools() {
	add(t, tool{
		name: "list_runs", description: "List or search runs, newest first. since and until are of the time at which a run began.",
	}, t.listRuns)
	add(t, tool{
		name: "explain_run", lookup: lookUpRun,
		description: "Show why a run took its time: its critical path, with how long each job on it waited, was queued and ran.",
	}, t.explainRun)
	add(t, tool{
		name: "workflow_stats", lookup: "list_workflows shows the stored workflows, and list_runs the workflow of each run.",
		description: "Sum up a workflow's ended runs, by default over 30 days: the success rate and, slowest job first, times, failures and retries. " +
			"Compare two periods to see whether a job is getting slower.",
	}, t.workflowStats)
	add(t, tool{
		name: "list_audit", description: "List who changed what, newest first: submissions, approvals, cancels, schedules, secrets and the rest.",
	}, t.listAudit)
}

func (t *tools) listRuns(ctx context.Context, a runsArguments) (none spec.Page[runSummary], err error) {
	search := client.RunSearch{
		RunFilter: client.RunFilter{State: a.State, Workflow: a.Workflow, Schedule: a.Schedule},
		Text:      a.Search, By: a.By, Labels: a.Labels, Params: a.Params,
	}
	if search.Since, search.Until, err = a.bounds(); err != nil {
		return none, err
	}
	return readPage(ctx, a.paging, func(ctx context.Context, p client.Paging) (spec.Page[spec.RunStatus], error) {
		return t.client.SearchRuns(ctx, search, p)
	}, summarizeRun)
}

func (t *tools) explainRun(ctx context.Context, a runName) (explanation, error) {
	e, err := t.client.ExplainRun(ctx, string(a.Run))
	steps := len(e.Path)
	e.Path = keepLargest(e.Path, maxRows, func(s spec.PathStep) float64 { return s.WaitingSeconds + s.QueuedSeconds + s.RunningSeconds })
	return explanation{RunExplanation: e, MoreSteps: steps - len(e.Path)}, err
}

func (t *tools) workflowStats(ctx context.Context, a statsArguments) (statsReport, error) {
	since, until, err := a.bounds()
	if err != nil {
		return statsReport{}, err
	}
	stats, err := t.client.WorkflowStats(ctx, string(a.Name), since, until)
	jobs := len(stats.Jobs)
	stats.Jobs = stats.Jobs[:min(jobs, maxRows)]
	return statsReport{WorkflowStats: stats, MoreJobs: jobs - len(stats.Jobs)}, err
}

func (t *tools) listAudit(ctx context.Context, a auditArguments) (none spec.Page[spec.AuditRecord], err error) {
	filter := client.AuditFilter{By: a.By, Run: a.Run, Action: a.Action}
	if filter.Since, filter.Until, err = a.bounds(); err != nil {
		return none, err
	}
	return readPage(ctx, a.paging, func(ctx context.Context, p client.Paging) (spec.Page[spec.AuditRecord], error) {
		return t.client.Audit(ctx, filter, p)
	}, func(r spec.AuditRecord) spec.AuditRecord {
		r.Target, r.Detail = clip(r.Target, maxTextBytes), clip(r.Detail, maxTextBytes)
		return r
	})
}
