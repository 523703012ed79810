package scheduler

import (
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

func TestARunEndsAfterItsDeadlineThoughNoWorkerFitsItsHandler(t *testing.T) {
	r := newRig(t, Config{})
	w := r.join("w", 1)
	r.submit("stuck", `{deadline: 5s, defaults: {requirement: gpu}, on_failure: {command: "true"}, jobs: [{id: a, command: "true"}]}`)
	r.submit("saved", `{deadline: 5s, defaults: {requirement: arm}, on_failure: {command: "true"}, jobs: [{id: a, command: "true"}]}`)
	r.advance(10*time.Second, w)
	r.failover()
	arm := r.join("arm", 1, "arm")
	r.advance(DefaultWorkerTimeout+time.Second, arm)

	r.equal("the run", must(r.state.Run(spec.DefaultTenant, "stuck")).State, "failed")
	r.wantReason("stuck", "on_failure", "could not start", "no worker has tag gpu")
	r.equal("who cancelled", r.job("stuck", "on_failure").CancelledBy, "titan")
	r.equal("a handler whose worker came in time", r.job("saved", "on_failure").State, "running")
}

func TestALateServiceDoesNotReplaceOneThatStartedAfterItWasAdded(t *testing.T) {
	r := newRig(t, Config{})
	r.submit("guest", `jobs: [{id: gate, type: gate}]`)
	late := parsed(`jobs: [{id: shop.web, type: service, port: 80, command: "true", depends_on: gate}]`)
	r.write(must(fsm.NewExtend("guest", late, nil, "")))
	r.submit("shop", `{name: shop, jobs: [{id: web, type: service, port: 80, command: "true"}]}`)
	r.write(&fsm.Decide{Run: "guest", Approve: true})
	r.equal("the service's run", must(r.state.Services(spec.DefaultTenant, fsm.Paging{})).Items[0].Run, "shop")
	r.wantReason("guest", "shop.web", "would replace", "run shop")
}

func TestAJobThatReadsASkippedJobSaysHowToSkipItToo(t *testing.T) {
	r := newRig(t, Config{})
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
