package scheduler

import (
	"testing"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// pack sends the whole logs of attempts, and reports whether they were refused.
func (r *harness) pack(p *fakeWorker, owner blob.Owner, attempts ...execution.Spec) bool {
	pack := wire.LogPack{File: blob.Ref{Owner: owner, Size: 10}}
	for _, a := range attempts {
		name := wire.LogName{Fence: a.Fence, Workspace: a.Workspace, Job: a.Job, Tenant: a.Tenant, Run: a.Run}
		pack.Spans = append(pack.Spans, wire.LogSpan{LogName: name, End: 5, Size: 5})
	}
	return r.step(Received{Session: p.session, Up: wire.Up{Packs: []wire.LogPack{pack}}}).Sessions[0].Down.Packs[0].Refused
}

func (r *harness) spans(a execution.Spec) int {
	return len(view.Of(r.state).JobLog(a.Tenant, a.Run, a.Job, a.Fence).Spans)
}

func (r *harness) packs() int {
	files, _ := r.state.StoredTotals()
	return files
}

func TestAPackAddsOnceAndOnlyToItsWorkersAttempts(t *testing.T) {
	r := newHarness(t, Config{})
	w1 := r.join("w1", 2)
	r.submit("r", `jobs: [{id: a, command: x}, {id: b, command: x}]`)
	w2 := r.join("w2", 1)
	a, b := w1.assigned[0], w1.assigned[1]
	r.equal("another worker's", []any{r.pack(w2, r.state.NewUpload(1), a), r.spans(a)}, "[false 0]")
	for _, closed := range []blob.Owner{blob.AttemptOwner(a.Fence), {Epoch: 99, ID: 1}} {
		r.equal("no open upload", []any{r.pack(w1, closed, a), r.spans(a)}, "[true 0]")
	}
	r.report(w1, "a", spec.OutcomeCompleted)
	r.advance(time.Minute, w2)
	w1 = r.join("w1", 2)
	r.equal("after it was lost", []any{r.pack(w1, r.state.NewUpload(2), a, b), r.spans(a), r.spans(b)}, "[false 1 1]")
	r.equal("sent again", []any{r.pack(w1, r.state.NewUpload(3), b), r.packs()}, "[false 1]")
	r.report(w2, "b", spec.OutcomeCompleted)
	r.write(&fsm.DeleteRun{Run: "r"})
	r.equal("once the run is deleted", []any{r.pack(w1, r.state.NewUpload(4), a), r.packs()}, "[false 0]")
}

func TestAServiceKeepsTheLogsOfTheAttemptsThatItLists(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.submit("r", `jobs: [{id: web, type: service, port: 80, command: x}]`)
	for i := range format.KeptAttempts + 4 {
		r.report(w, "web", spec.OutcomeDrained)
		if i%2 == 1 {
			r.pack(w, r.state.NewUpload(uint64(i)), w.assigned[i-1], w.assigned[i])
		}
	}
	r.equal("while it lives", []int{r.spans(w.assigned[4]), r.spans(w.assigned[5]), r.packs()}, "[0 1 25]")
	r.write(&fsm.StopService{Name: "web"})
	r.report(w, "web", spec.OutcomeCancelled)
	last := w.assigned[len(w.assigned)-1]
	r.pack(w, r.state.NewUpload(100), last)
	r.equal("once it has stopped", []any{r.state.RunAt(last.Workspace) == nil, r.spans(w.assigned[5]), r.spans(last), r.packs()}, "[true 1 1 26]")
	r.write(&fsm.DeleteRun{Run: "r"})
	r.equal("once its run is deleted", r.packs(), "0")
}
