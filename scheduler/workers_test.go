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

func TestANewLeaderAdoptsResendsAndKills(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 4)
	r.submit("r", `jobs: [{id: held, command: x}, {id: undelivered, command: x}, {id: cancelled, command: x}]`)
	r.write(&fsm.Cancel{Run: "r", Job: "cancelled"})
	r.equal("killed", w.killed, "[3]")

	r.jump(time.Hour)
	r.failover()
	r.advance(DefaultWorkerTimeout - time.Millisecond)
	again := r.hello(w.identity, r.fence(w, "held"), 99)
	r.equal("sent again", again.jobs(), "[undelivered]")
	r.equal("its fence and attempt", []any{again.assigned[0].Fence, again.assigned[0].Attempt}, "[2 1]")
	r.equal("killed", again.killed, "[99 3]")
	r.equal("attempts of the held job", len(r.job("r", "held").Attempts), "1")
}

func TestASilentWorkerIsLostWithItsLastWords(t *testing.T) {
	r := newHarness(t, Config{})
	silent := r.join("silent", 1)
	r.submit("r", `jobs: [{id: a, command: x}]`)
	r.step(Received{Session: silent.session, Up: wire.Up{Tails: []wire.Tail{{Fence: 1, Data: []byte("half done")}}}})
	other := r.join("other", 1)
	r.advance(DefaultWorkerTimeout-time.Millisecond, other)
	r.equal("before the timeout", other.jobs(), "[]")
	r.advance(time.Millisecond, other)
	r.equal("after it", other.jobs(), "[a]")
	first := r.job("r", "a").Attempts[0]
	r.equal("the first attempt", []any{first.Outcome, first.Tail, silent.closed}, "[lost half done true]")

	woken := r.hello(silent.identity, 1)
	r.step(Received{Session: woken.session, Up: wire.Up{Results: []wire.Result{
		{Fence: 1, Outcome: spec.OutcomeCompleted}, {Fence: 2, Outcome: spec.OutcomeCompleted},
	}}})
	r.equal("killed, acknowledged and the job", []any{woken.killed, woken.acked, r.job("r", "a").State}, "[[1] [1 2] running]")
}

func TestAPauseOfTheLeaderLosesNoWorker(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.jump(time.Minute)
	r.settle()
	r.now.Wall = r.now.Wall.Add(time.Hour)
	r.advance(time.Second)
	r.equal("closed", w.closed, "false")
}

func TestAWorkersNameIsTakenOnlyByItsOwnRestart(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.submit("r", `jobs: [{id: a, command: x}]`)
	twin, restarted := w.identity, w.identity
	twin.Instance, twin.Folder = "twin", "elsewhere"
	restarted.Instance, restarted.Boot = "restarted", 2

	if refused := r.hello(twin); !strings.Contains(refused.welcome.Refusal, "another worker named w") || !refused.closed || w.closed {
		t.Fatalf("a second worker got %+v", refused)
	}
	successor := r.hello(restarted)
	r.equal("the restart's attempt", []any{successor.assigned[0].Attempt, r.job("r", "a").Attempts[0].Outcome}, "[2 lost]")
	if late := r.hello(w.identity); !late.closed || successor.closed {
		t.Fatalf("a late hello of the old process got %+v", late)
	}
	r.step(Disconnected{Session: successor.session})
	if early := r.hello(twin); early.welcome.Later == "" {
		t.Fatalf("a replacement got %+v", early)
	}
	r.advance(DefaultWorkerTimeout)
	r.equal("the replacement, once the first is lost", r.hello(twin).jobs(), "[a]")
}

func TestADrainedWorkerGetsNoWorkAndLeaves(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 2)
	r.submit("r", `jobs: [{id: a, command: x, on_lost: fail}]`)
	r.write(&fsm.DrainWorker{Name: "w"})
	r.submit("s", `jobs: [{id: b, command: x}]`)
	r.equal("told, and its jobs", []any{w.drain, w.jobs()}, "[true [a]]")
	r.failover()
	again := r.hello(w.identity)
	r.step(Received{Session: again.session, Up: wire.Up{Draining: true, Leaving: true}})
	r.equal("told again, closed, workers and the job that never started",
		[]any{again.drain, again.closed, len(view.Of(r.state).Workers()), r.job("r", "a").State}, "[true true 0 queued]")
}

func TestAResultIsBoundedBeforeItEntersTheLog(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 3)
	r.submit("r", `jobs: [{id: a, command: x}, {id: b, command: x}, {id: c, command: x}]`)
	huge := strings.Repeat("x", 1<<20)
	r.step(Received{Session: w.session, Up: wire.Up{Results: []wire.Result{
		{Fence: 1, Outcome: spec.OutcomeFailed, Tail: []byte(huge), Error: huge},
		{Fence: 2, Outcome: spec.OutcomeCompleted, Outputs: []string{"k=" + huge}},
		{Fence: 3, Outcome: "exploded"},
	}}})
	a := r.job("r", "a").Attempts[0]
	r.equal("tail and error", []int{len(a.Tail), len(a.Error)}, fmt.Sprint([]int{wire.MaxTailBytes, maxErrorBytes}))
	r.equal("b", r.job("r", "b").Reason, "its outputs pass the limit of 65536 bytes")
	r.equal("c", r.job("r", "c").State, "failed")
}
