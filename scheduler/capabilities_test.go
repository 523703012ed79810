package scheduler

import (
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

var inFormat1 = Config{InitialFormat: func() int { return 1 }}

func capable(name string, capabilities ...string) wire.Identity {
	return wire.Identity{Name: name, Instance: name, Folder: name, Boot: 1, Address: name, Slots: 4, Capabilities: capabilities}
}

// needing returns the submit of a run whose jobs all need capabilities, which no option
// of a job calls for yet.
func needing(id, source string, capabilities ...string) fsm.Op {
	op := must(fsm.NewSubmit(id, parsed(source), nil, ""))
	for _, settings := range op.(*fsm.Submit).Plan.Settings {
		settings.Needs = capabilities
	}
	return op
}

func (r *harness) storedCapabilities(name string) []string { return r.state.Worker(name).Capabilities }

func TestAJobWaitsForAWorkerWithAllItNeedsAndBlocksNoOther(t *testing.T) {
	r := newHarness(t, Config{})
	old, partial := r.hello(capable("old")), r.hello(capable("partial", "image"))
	r.write(needing("r", `jobs: [{id: needy, command: x, priority: 9}]`, "image", "lease"))
	r.submit("s", `jobs: [{id: a, command: x}, {id: b, command: x}]`)
	r.equal("old and partial", [][]string{old.jobs(), partial.jobs()}, "[[a] [b]]")
	r.equal("the job", r.job("r", "needy").State, "queued")
	r.wantReason("r", "needy", "lease", "upgrade")

	whole := r.hello(capable("whole", "image", "lease", "unknown-to-this-server"))
	r.equal("the worker that has both", whole.jobs(), "[needy]")
}

func TestNeitherAffinityNorStandbyNorAReplicaGetsAroundACapability(t *testing.T) {
	r := newHarness(t, Config{})
	old := r.join("old", 1)
	r.step(Received{Session: old.session, Up: wire.Up{Standby: 3}})
	op := needing("r", `
jobs:
  - {id: parent, command: x}
  - {id: near, command: x, depends_on: parent, affinity: true}
  - {id: web, type: service, command: x, port: 80}`, "image")
	plan := op.(*fsm.Submit).Plan
	plan.Settings[plan.Jobs[0].Settings].Needs = nil
	r.write(op)
	r.report(old, "parent", spec.OutcomeCompleted)
	r.equal("old", old.jobs(), "[parent]")
	r.wantReason("r", "web", "image")
	r.equal("new", r.hello(capable("new", "image")).jobs(), "[web near]")
}

func TestAnOldWorkerIsAdmittedAndTakesPlainJobsInEitherFormat(t *testing.T) {
	r := newHarness(t, inFormat1)
	early := r.join("early", 2)
	r.submit("before", `jobs: [{id: a, command: x}]`)
	r.write(&fsm.UpgradeFormat{Format: 2})
	late := r.join("late", 1)
	r.submit("after", `jobs: [{id: b, command: x}, {id: c, command: x}]`)
	r.equal("closed, and their jobs", []any{early.closed, late.closed, early.jobs(), late.jobs()}, "[false false [a c] [b]]")
}

func TestAnUpgradeStoresTheCapabilitiesOfConnectedWorkers(t *testing.T) {
	r := newHarness(t, inFormat1)
	w := r.hello(capable("w", "image"))
	r.equal("in format 1", r.storedCapabilities("w"), "[]")
	needy := needing("r", `jobs: [{id: a, command: x}]`, "image")
	r.equal("a job that needs one", r.refusal(needy), "conflict")

	before := r.commits
	r.step(Write{Request: fsm.Request{Op: &fsm.UpgradeFormat{Format: 2}}}, Write{Request: fsm.Request{Tenant: spec.DefaultTenant, Op: needy}})
	r.equal("commits, capabilities and jobs", []any{r.commits - before, r.storedCapabilities("w"), w.jobs()}, "[1 [image] [a]]")
}

func TestAWorkerThatIsAwayDuringTheUpgradeGetsItsCapabilitiesWhenItIsBack(t *testing.T) {
	r := newHarness(t, inFormat1)
	w := r.hello(capable("w", "image"))
	r.failover()
	r.write(&fsm.UpgradeFormat{Format: 2})
	r.write(needing("r", `jobs: [{id: a, command: x}]`, "image"))
	r.equal("before its hello", r.storedCapabilities("w"), "[]")
	r.equal("after it", r.hello(w.identity).jobs(), "[a]")
}

func TestCapabilitiesOutliveALeaderButNotTheirProcess(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.hello(capable("w", "image"))
	r.failover()
	r.write(needing("r", `jobs: [{id: a, command: x}]`, "image"))
	r.equal("under a new leader", []any{r.storedCapabilities("w"), r.job("r", "a").Reason}, "[[image] "+"waiting for a free slot"+"]")
	r.equal("once it is back", r.hello(w.identity).jobs(), "[a]")

	older := capable("w")
	older.Instance, older.Boot = "restarted", 2
	r.equal("restarted as an older release", []any{r.hello(older).jobs(), r.storedCapabilities("w")}, "[[] []]")
	r.wantReason("r", "a", "image")
}
