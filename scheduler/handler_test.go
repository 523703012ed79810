package scheduler

import (
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

func TestARunEndsAfterItsDeadlineThoughNoWorkerFitsItsHandler(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.submit("stuck", `{deadline: 5s, defaults: {requirement: gpu}, on_failure: {command: "true"}, jobs: [{id: a, command: "true"}]}`)
	r.submit("saved", `{deadline: 5s, defaults: {requirement: arm}, on_failure: {command: "true"}, jobs: [{id: a, command: "true"}]}`)
	r.advance(10*time.Second, w)
	r.failover()
	arm := r.join("arm", 1, "arm")
	r.advance(DefaultWorkerTimeout+time.Second, arm)

	r.equal("the run", must(view.Of(r.state).Run(spec.DefaultTenant, "stuck")).State, "failed")
	r.wantReason("stuck", "on_failure", "could not start", "no worker has tag gpu")
	r.equal("who cancelled", r.job("stuck", "on_failure").CancelledBy, "titan")
	r.equal("a handler whose worker came in time", r.job("saved", "on_failure").State, "running")
}

const overdueFlow = `{deadline: 1s, on_failure: {command: "true", requirement: gpu}, jobs: [{id: a, type: gate}]}`

func TestAnOverdueHandlerOutlastsAnOutage(t *testing.T) {
	r := newHarness(t, Config{})
	r.submit("r", overdueFlow)
	r.advance(time.Minute)
	r.equal("with no worker", r.job("r", "on_failure").State, "queued")
	plain := r.join("plain", 1)
	r.advance(DefaultWorkerTimeout/2, plain)
	r.equal("once its worker follows another", r.join("gpu", 1, "gpu").jobs(), "[on_failure]")
}

func TestAnOverdueHandlerWaitsForAWorkerThatDrainsAndRestarts(t *testing.T) {
	r := newHarness(t, Config{})
	plain, gpu := r.join("plain", 1), r.join("gpu", 1, "gpu")
	r.write(&fsm.DrainWorker{Name: "gpu"})
	r.submit("r", overdueFlow)
	r.advance(time.Minute, plain, gpu)
	r.advance(time.Minute, plain)
	r.equal("the workers", r.state.WorkerNames(), "[plain]")
	r.equal("once it is back", r.join("gpu", 1, "gpu").jobs(), "[on_failure]")
}

func TestAnOverdueRunEndsThoughAnOutageDoesNot(t *testing.T) {
	for reason, workers := range map[string]int{"no worker has tag gpu": 0, "is unhealthy": 1} {
		r := newHarness(t, Config{})
		var beats []Event
		for range workers {
			beats = append(beats, Received{Session: r.join("gpu", 1, "gpu").session, Up: wire.Up{Trouble: &wire.Trouble{Reason: "disk full"}}})
		}
		wait := func(d time.Duration) {
			for ; d > 0; d -= 2 * time.Second {
				r.step(beats...)
				r.jump(2 * time.Second)
			}
		}
		r.submit("r", overdueFlow)
		wait(59 * time.Minute)
		r.equal("within the hour", r.job("r", "on_failure").State, "queued")
		wait(2 * time.Minute)
		r.equal("the run", must(view.Of(r.state).Run(spec.DefaultTenant, "r")).State, "failed")
		r.wantReason("r", "on_failure", "could not start", reason)
	}
}

func TestOnlyAJobsLateServiceYieldsToOneThatStartedAfterItWasAdded(t *testing.T) {
	for byJob, winner := range map[bool]string{true: "shop", false: "guest"} {
		r := newHarness(t, Config{})
		r.submit("guest", `jobs: [{id: gate, type: gate}]`)
		late := must(fsm.NewExtend("guest", parsed(`jobs: [{id: shop.web, type: service, port: 80, command: "true", depends_on: gate}]`), nil, ""))
		for i, asker := range []bool{byJob, byJob, !byJob} {
			answer := r.step(Write{Request: fsm.Request{Tenant: spec.DefaultTenant, ByJob: asker, Op: late}}).Answers[0]
			if answer.Err != nil || answer.Reply.Created != (i == 0) {
				t.Fatalf("request %d got %+v", i, answer)
			}
		}
		r.submit("shop", `{name: shop, jobs: [{id: web, type: service, port: 80, command: "true"}]}`)
		r.write(&fsm.Decide{Run: "guest", Approve: true})
		r.equal("the service's run", must(view.Of(r.state).Services(spec.DefaultTenant, view.Paging{})).Items[0].Run, winner)
		if byJob {
			r.wantReason("guest", "shop.web", "would replace", "run shop")
		}
	}
}

func TestAJobThatReadsASkippedJobSaysHowToSkipItToo(t *testing.T) {
	r := newHarness(t, Config{})
	r.submit("r", `
jobs:
  - {id: gate, type: gate}
  - {id: p, depends_on: gate, when: failure, command: "true"}
  - {id: fan, depends_on: p, when: always, each: p.list, command: "true"}
  - {id: between, depends_on: p, when: always, type: gate}
  - {id: far, depends_on: between, inputs: {LIST: p.list}, command: "true"}
`)
	r.write(&fsm.Decide{Run: "r", Approve: true})
	r.write(&fsm.Decide{Run: "r", Approve: true})
	r.wantReason("r", "fan", "p was skipped", "take out its when: always")
	r.wantReason("r", "far", "p was skipped", "add p to its depends_on")
}
