package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestGatesOnParallelBranchesOutliveTheLeader(t *testing.T) {
	t.Parallel()
	// One slot, so a gate that held it would stop the other branch.
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1, Slots: 1})
	p.submit("gates", `
defaults: {retries: 3}
jobs:
  - {id: east, command: note east}
  - {id: east-ok, type: gate, depends_on: east, message: "Ship east?", timeout: 1h}
  - {id: west, command: note west, hitl_message: "Ship west?", max_wait_seconds: 7200}
  - {id: north, command: note north}
  - {id: north-ok, type: gate, depends_on: north}
`)
	gates := []string{"east-ok", "west", "north-ok"}
	before := map[string]spec.JobStatus{}
	for _, gate := range gates {
		before[gate] = p.awaitJob("gates", gate, spec.JobApproval)
	}
	p.submit("hurried", `
jobs:
  - {id: ask, type: gate, timeout: 2s}
  - {id: act, depends_on: ask, command: note act}
`)
	p.failOver()

	// The new leader has to rebuild this timer.
	p.awaitRun("hurried", spec.RunFailed)
	p.awaitJob("hurried", "act", spec.JobSkipped)
	listed := p.MustCLI("job", "list", "--state", "approval")
	for _, gate := range gates {
		if now := p.job("gates", gate); now.State != spec.JobApproval || now.Until.IsZero() || !now.Until.Equal(before[gate].Until) {
			t.Errorf("%s is %s until %s, and was waiting until %s", gate, now.State, now.Until, before[gate].Until)
		}
		if !strings.Contains(listed, gate) {
			t.Errorf("job list leaves out %s:\n%s", gate, listed)
		}
	}

	p.MustCLI("job", "approve", "gates/east-ok", "--comment", "looks right")
	p.MustCLI("job", "reject", "gates/west", "--comment", "not today")
	p.KillLeader()
	p.MustCLI("job", "approve", "gates/north-ok")
	p.awaitRun("gates", spec.RunFailed)
	for gate, want := range map[string]string{"east-ok": "completed approved looks right", "west": "failed rejected not today"} {
		job := p.job("gates", gate)
		if got := fmt.Sprint(job.State, " ", job.Approval.Decision, " ", job.Approval.Comment); got != want || job.Approval.By == "" || job.Approval.At.IsZero() {
			t.Errorf("%s is %s with %+v, want %s with who and when", gate, job.State, job.Approval, want)
		}
	}
	if ledger := p.ledger(); len(ledger) != 3 {
		t.Errorf("jobs noted %q, want each branch once: a rejection is not retried", ledger)
	}
}

func TestGateOnASkippedBranchNeverWaits(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1})
	p.submit("skipped", `
jobs:
  - {id: check, command: "true"}
  - {id: roll-back, depends_on: check, when: failure, command: note roll-back, hitl_message: "Go on?"}
  - {id: ask, type: gate, depends_on: roll-back}
  - {id: act, depends_on: ask, command: note act}
`)
	status := p.awaitRun("skipped", spec.RunCompleted)
	if status.Counts[spec.JobSkipped] != 3 {
		t.Errorf("the run has %v, want 3 skipped", status.Counts)
	}
	p.wantRefusal(1, []string{"job", "approve", "skipped/ask"}, "skipped")
	p.wantNoted("")
}

func TestGateRaceHasOneWinner(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3})
	approver, rejecter := p.Servers[0].Client(), p.Servers[1].Client()
	for round := range 20 {
		run := fmt.Sprint("race-", round)
		if _, err := p.sdk.Submit(t.Context(), spec.Submission{ID: run, Source: "jobs: [{id: ask, type: gate}]"}); err != nil {
			t.Fatal(err)
		}
		var approval, rejection error
		var callers sync.WaitGroup
		callers.Go(func() { _, approval = approver.Approve(t.Context(), run, "ask", "") })
		callers.Go(func() { _, rejection = rejecter.Reject(t.Context(), run, "ask", "") })
		callers.Wait()

		decision, winner, loser := p.job(run, "ask").Approval.Decision, approval, rejection
		if decision == "rejected" {
			winner, loser = rejection, approval
		}
		if winner != nil || client.Code(loser) != spec.CodeConflict || !strings.Contains(loser.Error(), decision) {
			t.Fatalf("the gate is %q, approve got %v and reject got %v", decision, approval, rejection)
		}
	}
}
