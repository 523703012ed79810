package e2e

import (
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestPipelineJobConcurrencyHoldsThroughFailover(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1, Slots: 8})
	const workflow = `
jobs:
  - id: query
    each: {range: 4}
    priority: 9
    concurrency: {key: db, limit: 2}
    command: note "db in"; hold db; note "db out"
`
	p.submit("one", workflow)
	p.submit("two", workflow)
	testcluster.Until(t, "two holders of the key", func() bool { return len(p.noted("hold db")) >= 2 })
	p.failOver()

	// Six jobs of higher priority wait for the key, and must not block this one.
	p.MustCLI("job", "submit", "--wait", "--", "true")
	p.wantNoted("db ", "in", "in")
	p.wantReason(p.job("two", "query@0"), "db")

	p.release("db")
	p.awaitRun("one", spec.RunCompleted)
	p.awaitRun("two", spec.RunCompleted)
	events, inside := p.noted("db "), 0
	for _, event := range events {
		if inside += map[string]int{"in": 1, "out": -1}[event]; inside > 2 {
			t.Fatalf("three jobs held the key at once: %q", events)
		}
	}
	if len(events) != 16 {
		t.Errorf("eight jobs noted %q", events)
	}
}

func TestPipelineRunConcurrencyHoldsThroughFailover(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1})
	const workflow = `
concurrency: {key: deploy}
jobs:
  - {id: begin, command: note "step $TITAN_RUN begin"}
  - {id: ask, type: gate, depends_on: begin}
  - {id: end, depends_on: ask, command: note "step $TITAN_RUN end"}
`
	for _, run := range []string{"first", "dropped", "second"} {
		p.submit(run, workflow)
	}
	// The first run holds the key although none of its jobs is running.
	p.awaitJob("first", "ask", spec.JobApproval)
	p.failOver()
	p.MustCLI("job", "submit", "--wait", "--", "true")
	p.MustCLI("run", "cancel", "dropped")
	p.wantNoted("step ", "first begin")

	for _, run := range []string{"first", "second"} {
		p.awaitJob(run, "ask", spec.JobApproval)
		p.MustCLI("job", "approve", run+"/ask")
		p.awaitRun(run, spec.RunCompleted)
	}
	p.wantNoted("step ", "first begin", "first end", "second begin", "second end")
}
