package scheduler

import (
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

const twoFanOuts = `
jobs:
  - {id: map, each: [x], command: "true"}
  - {id: fan, depends_on: map, each: {range: 3}, inputs: {ALL: map.v}, command: "true"}
`

func TestTheItemsOfAFanOutShareOneInputFile(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.submit("r", twoFanOuts)
	for _, value := range []string{"first", "again"} {
		r.complete(w, r.fence(w, "map@0"), "v="+value)
		for _, item := range []string{"fan@0", "fan@1", "fan@2"} {
			r.complete(w, r.fence(w, item))
		}
		items := w.assigned[len(w.assigned)-3:]
		for _, a := range items {
			r.equal("the input", string(a.Files[0].Data), `[{"index":0,"item":"x","state":"completed","value":"`+value+`"}]`)
		}
		// The first item's came from the draft in which the source ended.
		if &items[1].Files[0].Data[0] != &items[2].Files[0].Data[0] {
			t.Fatal("the input was built for each item")
		}
		r.write(&fsm.Retry{Run: "r", Job: "map@0"})
	}
}

func TestAStepLeavesInputFilesToTheSession(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.submit("r", twoFanOuts)
	done := wire.Result{Fence: r.fence(w, "map@0"), Outcome: spec.OutcomeCompleted, Outputs: []string{"v=1"}}
	out := r.planner.Step(r.state.Clone(), []Event{Received{Session: w.session, Up: wire.Up{Results: []wire.Result{done}}}}, r.now)
	r.equal("files built in the step", len(out.Sessions[0].Down.Assign[0].Files), "0")
}
