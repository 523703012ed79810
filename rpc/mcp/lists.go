package mcp

import (
	"context"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

type jobsArguments struct {
	runName
	State spec.JobState `json:"state,omitempty" jsonschema:"Only jobs in this state."`
	paging
}

func (t *tools) addListTools() {
	add(t, tool{
		name: "list_jobs", description: "List the jobs of a run.", lookup: lookUpRun,
	}, func(ctx context.Context, a jobsArguments) (spec.Page[jobSummary], error) {
		return t.jobs(ctx, client.JobFilter{Run: string(a.Run), State: a.State}, a.paging)
	})
	add(t, tool{
		name: "list_dead_letters", description: "List the jobs that have failed for good, across runs, with their last output.",
	}, func(ctx context.Context, p paging) (spec.Page[jobSummary], error) {
		return t.jobs(ctx, client.JobFilter{Dead: true}, p)
	})
	add(t, tool{
		name: "list_gates", description: "List the gates that wait for a decision, across runs, with their questions.",
	}, func(ctx context.Context, p paging) (spec.Page[jobSummary], error) {
		return t.jobs(ctx, client.JobFilter{State: spec.JobApproval}, p)
	})
	add(t, tool{
		name: "list_workers", description: "List the workers with their load, and the tags that a job's requirement can name.",
	}, func(ctx context.Context, p paging) (spec.Page[spec.WorkerStatus], error) {
		return readPage(ctx, p, t.client.Workers, unclipped)
	})
	add(t, tool{
		name: "list_services", description: "List the services with the states and addresses of their replicas.",
	}, func(ctx context.Context, p paging) (spec.Page[spec.ServiceStatus], error) {
		return readPage(ctx, p, t.client.Services, unclipped)
	})
}

func (t *tools) jobs(ctx context.Context, filter client.JobFilter, p paging) (spec.Page[jobSummary], error) {
	return readPage(ctx, p, func(ctx context.Context, p client.Paging) (spec.Page[spec.JobStatus], error) {
		return t.client.Jobs(ctx, filter, p)
	}, summarizeJob)
}
