package e2e

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// The figures are compared with the times that the runs themselves recorded, so a busy
// machine changes both alike.
func TestHistoryStatsAndExplanationsAgreeWithTheRuns(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: archiveSoon})
	f.apply("flow", `
params: {NAP: "0", END: "true"}
jobs:
  - {id: slow, command: sleep $NAP}
  - {id: beside, command: "true"}
  - {id: flaky, depends_on: [slow, beside], command: test $TITAN_ATTEMPT = 2, retries: 1, backoff: 50ms}
  - {id: gate, depends_on: flaky, type: gate}
  - {id: fan, depends_on: gate, each: {range: 2}, command: $END}`)
	var runs []spec.RunStatus
	for i, end := range []string{"true", "true", "false", "true", "cancel"} {
		id := fmt.Sprint("r", i)
		f.start(spec.Start{Workflow: "flow", ID: id, Params: map[string]string{"NAP": fmt.Sprint(0.05 * float64(i+1)), "END": end}})
		f.awaitJob(id, "gate", "approval:")
		if end == "cancel" {
			f.cancel(id)
		} else {
			f.raw(f.Servers[0]).do("POST /v1/runs/"+id+"/approve", "").want(200)
		}
		_, err := f.api.WaitRun(t.Context(), id)
		f.check(err)
		run, err := f.api.RunWithJobs(t.Context(), id)
		f.check(err)
		// The last two stay in memory, so the figures come from both places.
		if runs = append(runs, run); len(runs) == 3 {
			f.awaitArchived("runs", 3)
			f.restartWith(archiveNever...)
		}
	}
	f.start(spec.Start{Workflow: "flow", ID: "open"})

	near := func(what string, got, want, share float64) {
		t.Helper()
		if math.Abs(got-want) > want*share+0.001 {
			t.Errorf("%s is %v, want %v", what, got, want)
		}
	}
	attemptsOf := func(run spec.RunStatus, id string) []spec.Attempt {
		return run.Jobs[slices.IndexFunc(run.Jobs, func(j spec.JobStatus) bool { return j.ID == id })].Attempts
	}
	took := func(a spec.Attempt) float64 { return a.EndedAt.Sub(a.StartedAt).Seconds() }
	var whole, slow, queued []float64
	for _, run := range runs {
		if run.State == spec.RunCompleted {
			whole = append(whole, run.EndedAt.Sub(run.CreatedAt).Seconds())
		}
		attempt := attemptsOf(run, "slow")[0]
		slow, queued = append(slow, took(attempt)), append(queued, attempt.QueuedSeconds)
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

	stats, err := f.api.WorkflowStats(t.Context(), "flow", time.Time{}, time.Time{})
	f.check(err)
	if stats.Runs != 5 || stats.Completed != 3 || stats.Failed != 1 || stats.Cancelled != 1 || stats.SuccessRate != 0.6 || stats.Warning != "" {
		t.Errorf("the figures are %+v", stats)
	}
	near("the runs' p50", stats.P50Seconds, median(whole), 0.02)
	near("the runs' p95", stats.P95Seconds, slices.Max(whole), 0.02)
	var counts []string
	for _, job := range stats.Jobs {
		counts = append(counts, fmt.Sprintf("%s: %d runs, %d failed, %d retries", job.ID, job.Runs, job.Failed, job.Retries))
		if job.ID == "slow" {
			near("its p50", job.P50Seconds, median(slow), 0.02)
			near("its p95", job.P95Seconds, slices.Max(slow), 0.02)
			near("its p50 in the queue", job.QueueP50Seconds, median(queued), 0.02)
			near("its p95 in the queue", job.QueueP95Seconds, slices.Max(queued), 0.02)
		}
	}
	if slices.Sort(counts); !slices.Equal(counts, []string{
		"beside: 5 runs, 0 failed, 0 retries", "fan: 8 runs, 2 failed, 0 retries", "flaky: 5 runs, 0 failed, 5 retries", "slow: 5 runs, 0 failed, 0 retries",
	}) {
		t.Errorf("the jobs are %q", counts)
	}
	if part, err := f.api.WorkflowStats(t.Context(), "flow", runs[1].CreatedAt, runs[4].CreatedAt); err != nil || part.Runs != 3 || part.Failed != 1 || part.Cancelled != 0 {
		t.Errorf("the figures of the three in the middle are %+v: %v", part, err)
	}
	f.raw(f.Servers[0]).do("GET /v1/workflows/flwo/stats", "").want(404, "flwo")
	f.raw(f.Servers[0]).do("GET /v1/workflows/flow/stats?tenant=other", "").want(404)

	for _, run := range []spec.RunStatus{runs[1], runs[3]} {
		e, err := f.api.ExplainRun(t.Context(), run.ID)
		f.check(err)
		first := "slow"
		if attemptsOf(run, "beside")[0].EndedAt.After(*attemptsOf(run, "slow")[0].EndedAt) {
			first = "beside"
		}
		if len(e.Path) != 4 || e.Path[0].Job != first || e.Path[1].Job != "flaky" || e.Path[1].Attempts != 2 ||
			!slices.Equal(e.Path[1].WaitingFor, []string{"backoff"}) || !slices.Equal(e.Path[2].WaitingFor, []string{"approval"}) {
			t.Fatalf("%s is explained as %+v", run.ID, e)
		}
		var running float64
		for _, step := range e.Path {
			for _, attempt := range attemptsOf(run, step.Job) {
				running += took(attempt)
			}
		}
		near("the time of "+run.ID, e.Seconds, run.EndedAt.Sub(run.CreatedAt).Seconds(), 0)
		near("the sum of its parts", e.WaitingSeconds+e.QueuedSeconds+e.RunningSeconds, e.Seconds, 0)
		near("its time running", e.RunningSeconds, running, 0)
	}
}
