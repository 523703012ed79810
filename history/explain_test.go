package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

func TestTheCriticalPathAccountsForAllOfARunsTime(t *testing.T) {
	r := newRig(t)
	must(r.write("t", "ann", submission("r", `
on_failure: {command: x}
jobs:
  - {id: quick, command: x}
  - {id: slow, command: x}
  - {id: parts, depends_on: [quick, slow], each: {range: 3}, command: x}
  - {id: ask, type: gate, depends_on: parts}
  - {id: last, depends_on: ask, command: x}
  - {id: never, depends_on: last, command: x}
`, nil, nil)))
	outcome := func(l fsm.Launch) (time.Duration, spec.Outcome) {
		took := time.Duration(max(map[string]int{"slow": 30, "parts@1": 20}[l.Job], 5)) * time.Second
		if l.Job == "last" {
			return took, spec.OutcomeFailed
		}
		return took, spec.OutcomeCompleted
	}
	check := func(when, want string) {
		t.Helper()
		e := must(r.read().Explain("t", "r", r.now))
		var steps []string
		for _, s := range e.Path {
			steps = append(steps, fmt.Sprintf("%s %g%v+%g+%g", s.Job, s.WaitingSeconds, s.WaitingFor, s.QueuedSeconds, s.RunningSeconds))
		}
		if got := strings.Join(steps, ", "); got != want || e.Seconds != e.WaitingSeconds+e.QueuedSeconds+e.RunningSeconds {
			t.Errorf("%s: the path of %g s is %s", when, e.Seconds, got)
		}
	}
	r.now = r.now.Add(4 * time.Second)
	check("while it is queued", "quick 0[]+4+0")
	r.work(time.Second, outcome)
	r.now = r.now.Add(59 * time.Second)
	const toTheGate = "slow 0[]+5+30, parts@1 0[]+1+20, ask 60[approval]+0+0"
	check("at the gate", toTheGate)
	must(r.write("t", "ann", &fsm.Decide{Run: "r", Approve: true}))
	r.work(2*time.Second, outcome)
	r.archive()
	check("once it is archived", toTheGate+", last 0[]+2+5, on_failure 0[]+2+5")
	r.now = r.now.Add(98 * time.Second)
	must(r.write("t", "ann", &fsm.Retry{Run: "r"}))
	r.work(0, quickly)
	check("after a retry", toTheGate+", last 107[retry]+2+6, never 0[]+0+1")
}
