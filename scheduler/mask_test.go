package scheduler

import (
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

func (r *harness) setSecret(name, value string) {
	r.write(&fsm.PutSecret{Name: name, Sealed: r.config.Keys.Seal([]byte(value))})
}

func TestReadersKeepASecretFromTheirLogsAfterItAndTheLeaderChange(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 8)
	r.setSecret("s", "c2VjcmV0cw==")
	r.submit("r", `
jobs:
  - {id: a, secrets: {S: s}, command: "true"}
  - {id: gate, type: gate, depends_on: a}
  - {id: job, depends_on: gate, inputs: {V: a.v, P: a.plain}, command: "true"}
  - {id: web, depends_on: gate, inputs: {V: a.v, P: a.plain}, type: service, port: 80, command: "true"}
  - {id: fan, depends_on: gate, each: a.list, command: "true"}
`)
	r.complete(w, r.fence(w, "a"), "v=<c2VjcmV0cw==>", "plain=1", `list=["x","c2VjcmV0cw=="]`, "c2VjcmV0cw==")
	r.setSecret("s", "something else")
	r.failover()
	w = r.hello(w.identity)
	r.write(&fsm.Decide{Run: "r", Approve: true})

	r.equal("the outputs", r.job("r", "a").Outputs, `map[***:*** list:["x","***"] plain:1 v:<***>]`)
	secrets := map[string][]string{}
	for _, a := range w.assigned {
		secrets[a.Job] = a.Secrets
	}
	r.equal("what logs hide", secrets, "map[fan@0:[] fan@1:[TITAN_ITEM=c2VjcmV0cw==] job:[V=<c2VjcmV0cw==>] web:[V=<c2VjcmV0cw==>]]")
}

func TestAServiceKeepsASecretFromItsLogAfterItsRunIsGone(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.setSecret("s", "hunter22")
	r.submit("r", `
jobs:
  - {id: a, secrets: {S: s}, command: "true"}
  - {id: web, depends_on: a, inputs: {V: a.v, P: a.plain}, type: service, port: 80, command: "true"}
`)
	r.complete(w, r.fence(w, "a"), "v=hunter22", "plain=1")
	first := r.fence(w, "web")
	r.step(Received{Session: w.session, Up: wire.Up{Ready: []uint64{first}}})
	r.write(&fsm.DeleteRun{Run: "r"})
	r.write(&fsm.RestartService{Name: "web"})
	r.report(w, "web", spec.OutcomeCancelled)
	if r.fence(w, "web") == first {
		t.Fatal("the replica did not start again")
	}
	r.equal("what its log hides", w.assigned[len(w.assigned)-1].Secrets, "[V=hunter22]")
}

func TestAKeptMaskFollowsTheSecretsOfItsRun(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 8)
	r.setSecret("s", "first value")
	r.setSecret("t", "other value")
	r.submit("r", `jobs: [{id: a, each: {range: 4}, secrets: {S: s}, command: "true"}]`)
	shown := func(job, value string) string {
		r.complete(w, r.fence(w, job), "v="+value)
		return r.job("r", job).Outputs["v"]
	}
	r.equal("a secret that the run does not name", shown("a@0", "other value"), "other value")
	r.equal("the masks that outlast a step", len(r.planner.masks.bySet), "1")
	r.write(must(fsm.NewExtend("r", parsed(`jobs: [{id: b, secrets: {T: t}, command: "true"}]`), nil, "")))
	r.equal("once it does", shown("a@1", "other value"), "***")
	r.setSecret("s", "second value")
	r.equal("a new value", shown("a@2", "second value"), "***")
}
