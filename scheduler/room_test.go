package scheduler

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// refusal returns the code with which a request is refused, or nothing.
func (r *harness) refusal(op fsm.Op) spec.Code {
	if e, ok := errors.AsType[*spec.Error](r.step(Write{Request: fsm.Request{Tenant: spec.DefaultTenant, Op: op}}).Answers[0].Err); ok {
		return e.Code
	}
	return ""
}

func parsed(source string) *spec.Workflow {
	w, _, err := spec.ParseFragment("test.yaml", []byte(source))
	return must(w, err)
}

func (r *harness) complete(p *fakeWorker, fence uint64, outputs ...string) {
	r.step(Received{Session: p.session, Up: wire.Up{Results: []wire.Result{{Fence: fence, Outcome: spec.OutcomeCompleted, Outputs: outputs}}}})
}

func (r *harness) wantReason(run, job string, words ...string) {
	r.Helper()
	for _, word := range words {
		if status := r.job(run, job); !strings.Contains(status.Reason, word) {
			r.Fatalf("%s/%s is %s, and its reason %q lacks %q", run, job, status.State, status.Reason, word)
		}
	}
}

func (r *harness) openJobs() (open int) {
	for state, n := range view.Of(r.state).Summary(spec.DefaultTenant).Counts {
		if !state.Ended() {
			open += n
		}
	}
	return open
}

// firstFormat is that in which the leader holds back the parents of a fan-out.
func firstFormat() int { return 1 }

func TestAnApprovalWaitsForRoomForItsFanOut(t *testing.T) {
	r := newHarness(t, Config{MaxOpenJobs: 20, InitialFormat: firstFormat})
	for _, id := range []string{"a", "b", "c"} {
		r.submit(id, `jobs: [{id: gate, type: gate}, {id: fan, depends_on: gate, each: {range: 12}, command: "true"}]`)
	}
	r.write(&fsm.Decide{Run: "a", Approve: true})
	r.equal("the second approval", r.refusal(&fsm.Decide{Run: "b", Approve: true}), "full")
	r.equal("a rejection", r.refusal(&fsm.Decide{Run: "c"}), "")
	r.write(&fsm.Cancel{Run: "a"})
	r.equal("the approval, once there is room", r.refusal(&fsm.Decide{Run: "b", Approve: true}), "")
}

func TestAFanOutWaitsForRoomAndBlocksNoOtherJob(t *testing.T) {
	const limit, runs = 30, 5
	r := newHarness(t, Config{MaxOpenJobs: limit, InitialFormat: firstFormat})
	for i := range runs {
		r.submit(fmt.Sprint("r", i), `jobs: [{id: first, command: "true"}, {id: fan, depends_on: first, each: {range: 15}, command: "true"}]`)
	}
	r.submit("plain", `jobs: [{id: plain, command: "true"}]`)
	w := r.join("w", 8)
	r.equal("started", w.jobs(), "[first plain]")
	r.wantReason("r1", "first", "waiting for room", "--max-open-jobs")
	late := parsed(`jobs: [{id: a, each: {range: 10}, command: "true"}]`)
	r.equal("a run that would take the promised room", r.refusal(must(fsm.NewSubmit("late", late, nil, ""))), "full")
	for i := 0; i < len(w.assigned); i++ {
		if r.complete(w, w.assigned[i].Fence); r.openJobs() > limit {
			t.Fatalf("%d jobs are open", r.openJobs())
		}
	}
	r.equal("attempts and open jobs", []int{len(w.assigned), r.openJobs()}, fmt.Sprint([]int{runs*16 + 1, 0}))
}

func TestRunsThatFillTheLimitDoNotWaitForEachOther(t *testing.T) {
	r := newHarness(t, Config{MaxOpenJobs: 6, InitialFormat: firstFormat})
	for i := range 3 {
		r.submit(fmt.Sprint("r", i), `jobs: [{id: first, command: "true"}, {id: fan, depends_on: first, each: first.list, command: "true"}]`)
	}
	w := r.join("w", 8)
	r.equal("started", w.jobs(), "[first]")
	for i := 0; i < len(w.assigned); i++ {
		r.complete(w, w.assigned[i].Fence, "list=[1,2,3,4]")
	}
	r.equal("attempts and open jobs", []int{len(w.assigned), r.openJobs()}, "[15 0]")
}

func TestANewLeaderWithAHigherLimitLetsAFanOutGoOn(t *testing.T) {
	r := newHarness(t, Config{MaxOpenJobs: 4})
	r.submit("r", `jobs: [{id: first, command: "true"}, {id: fan, depends_on: first, each: first.list, command: "true"}]`)
	w := r.join("w", 8)
	r.complete(w, w.assigned[0].Fence, "list=[1,2,3,4,5,6,7,8,9]")
	r.equal("started", w.jobs(), "[first fan@0 fan@1]")
	r.wantReason("r", "fan", "waiting for room for 7 of its 9 items", "--max-open-jobs")
	r.config.MaxOpenJobs = 10
	r.failover()
	r.equal("open jobs and waiting fan-outs", []int{r.openJobs(), r.state.WaitingFanOuts()}, "[10 0]")
}
