package scheduler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

func TestAFanOutsOutputsStopAtTheLimitOfBytes(t *testing.T) {
	const limit = 100 << 10
	r := newHarness(t, Config{MaxStateBytes: limit})
	w := r.join("w", 8)
	r.submit("r", `jobs: [{id: fan, each: {range: 5}, command: "true"}, {id: small, command: "true"}, {id: loud, command: "true"}]`)
	for i := range 5 {
		r.complete(w, r.fence(w, fmt.Sprint("fan@", i)), "v="+strings.Repeat("x", 47<<10))
	}
	r.complete(w, r.fence(w, "small"), "v=1")
	tail := []byte(strings.Repeat("x", wire.MaxTailBytes))
	r.step(Received{Session: w.session, Up: wire.Up{Results: []wire.Result{{Fence: r.fence(w, "loud"), Outcome: spec.OutcomeFailed, Tail: tail}}}})
	r.equal("the items", r.job("r", "fan").Items, "map[completed:2 failed:3]")
	r.wantReason("r", "fan@2", "--max-state-bytes")
	r.equal("a small output", r.job("r", "small").Outputs, "map[v:1]")
	if all := r.state.Sizes().Total(); all > limit {
		t.Errorf("the state has %d bytes", all)
	}
}

func TestAFullStateRefusesWhatWouldGrowIt(t *testing.T) {
	t.Run("format 1 drops ended runs", func(t *testing.T) { testFullState(t, 1, "[open]") })
	t.Run("format 2 leaves them to be archived", func(t *testing.T) { testFullState(t, 2, "[open ended]") })
}

func testFullState(t *testing.T, format int, kept string) {
	r := newHarness(t, Config{MaxStateBytes: 100 << 10, InitialFormat: func() int { return format }})
	large := `{name: flow, env: {BIG: ` + strings.Repeat("x", 30<<10) + `}, jobs: [{id: a, type: gate}]}`
	r.write(must(fsm.NewPutWorkflow(parsed(large), "")))
	r.submit("ended", large)
	r.write(&fsm.Cancel{Run: "ended"})
	r.submit("open", large)
	schedule := spec.Schedule{Name: "s", Cron: "* * * * * *", Action: spec.Action{Start: &spec.StartAction{Workflow: "flow"}}}
	r.schedule(schedule)
	for name, op := range map[string]fsm.Op{
		"submit": must(fsm.NewSubmit("more", parsed(large), nil, "")),
		"items":  must(fsm.NewSubmit("more", parsed(`jobs: [{id: a, each: {range: 20}, command: `+strings.Repeat("x", 1000)+`}]`), nil, "")),
		"start":  must(fsm.NewStart(spec.Start{ID: "more", Workflow: "flow"})),
		"extend": must(fsm.NewExtend("open", parsed(strings.Replace(large, "id: a", "id: b", 1)), nil, "")),
		"apply":  must(fsm.NewPutWorkflow(parsed(strings.Replace(large, "flow", "other", 1)), "")),
		"schedule": must(fsm.NewPutSchedule(spec.Schedule{Name: "other", Cron: "@daily", Action: spec.Action{
			Start: &spec.StartAction{Workflow: "flow", Payload: []byte(`"` + strings.Repeat("x", 30<<10) + `"`)},
		}}, nil, false)),
		"retry":    &fsm.Retry{Run: "ended"},
		"trigger":  &fsm.Trigger{Name: "s"},
		"backfill": must(fsm.NewBackfill(schedule, spec.Backfill{From: testEpoch.Add(-time.Minute), To: testEpoch})),
	} {
		r.equal(name, r.refusal(op), "full")
	}
	r.equal("a repeated submit", r.refusal(must(fsm.NewSubmit("open", parsed(large), nil, ""))), "")
	r.equal("a repeated apply", r.refusal(must(fsm.NewPutWorkflow(parsed(large), ""))), "")

	r.advance(readGrace + time.Second)
	var ids []string
	for _, run := range must(view.Of(r.state).Runs(spec.DefaultTenant, view.RunFilter{}, view.Paging{})).Items {
		ids = append(ids, run.ID)
	}
	r.equal("runs", ids, kept)
	if last := must(view.Of(r.state).Schedule(spec.DefaultTenant, "s")).Last; last.State != spec.FiringSkipped || !strings.Contains(last.Reason, "--max-state-bytes") {
		t.Errorf("the last firing is %+v", last)
	}
}

func TestASchedulesSpansCountAndCanBeJoined(t *testing.T) {
	r := newHarness(t, Config{Keep: time.Nanosecond})
	schedule := spec.Schedule{Name: "s", Cron: "0 * * * * *"}
	r.schedule(schedule)
	size := func() int {
		for _, run := range must(view.Of(r.state).Runs(spec.DefaultTenant, view.RunFilter{}, view.Paging{})).Items {
			r.write(&fsm.Cancel{Run: run.ID})
			r.refusal(&fsm.DeleteRun{Run: run.ID})
		}
		return r.state.Sizes().Open
	}
	none := size()
	for i := range 6 {
		r.write(&fsm.PauseSchedule{Name: "s", Paused: i%2 == 1})
		r.advance(time.Minute)
	}
	three := size()
	r.write(must(fsm.NewBackfill(schedule, spec.Backfill{From: testEpoch, To: r.now.Wall})))
	if one := size(); one == none || three-none != 3*(one-none) {
		t.Errorf("no span takes %d bytes, three %d, and the joined one %d", none, three, one)
	}
}

func TestASecretThatChangesDuringAnAttemptIsStillMasked(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 4)
	r.write(&fsm.PutSecret{Name: "s", Sealed: r.config.Keys.Seal([]byte("hunter22"))})
	r.submit("r", `
jobs:
  - {id: a, each: {range: 2}, secrets: {S: s}, allow_failure: true, command: "true"}
  - {id: b, depends_on: a, each: a.v, command: "true"}
  - {id: c, depends_on: b, each: b.v, command: "true"}
`)
	r.submit("slow", `jobs: [{id: slow, secrets: {S: s}, command: "true"}]`)
	r.jump(time.Second)
	r.write(&fsm.PutSecret{Name: "s", Sealed: r.config.Keys.Seal([]byte("other"))})
	r.report(w, "a@0", spec.OutcomeFailed)
	r.complete(w, r.fence(w, "a@1"), "v=<hunter22>")
	r.complete(w, r.fence(w, "b@0"), "v=[hunter22]")
	r.equal("the output", r.job("r", "a@1").Outputs, "map[v:<***>]")
	r.equal("the items", r.job("r", "b@0").Item+r.job("r", "c@0").Item, "<***>[***]")
	r.equal("what the last job is given", w.assigned[len(w.assigned)-1].Secrets, "[TITAN_ITEM=[hunter22]]")

	slow := r.fence(w, "slow")
	r.failover()
	r.complete(r.hello(w.identity, slow), slow, "v=<hunter22>", "hunter22=1")
	r.equal("the output, to a leader that never knew the secret", r.job("slow", "slow").Outputs, "map[***:*** v:***]")
}
