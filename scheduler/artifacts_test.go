package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

func (r *harness) joinWithFiles(name string, slots int, tags ...string) *fakeWorker {
	return r.hello(wire.Identity{Name: name, Instance: name, Folder: name, Boot: 1, Address: name, Slots: slots, Tags: tags, Capabilities: execution.Capabilities()})
}

// artifactsOf stands for files of size bytes each, whose paths are their content.
func artifactsOf(fence uint64, size int64, paths ...string) *execution.Artifacts {
	ref := blob.Ref{Owner: blob.AttemptOwner(fence), Hash: blob.Sum([]byte(strings.Join(paths, " "))), Size: 1}
	a := &execution.Artifacts{Manifest: ref, Content: blob.Ref{Owner: ref.Owner, Size: size * int64(len(paths))}, Files: len(paths)}
	for _, path := range paths {
		a.Paths = append(a.Paths, execution.ArtifactPath{Path: path, Digest: blob.Sum([]byte(path)), Size: size})
	}
	return a
}

// leave ends a job's last attempt with artifacts, and returns their owner.
func (r *harness) leave(w *fakeWorker, job string, outcome spec.Outcome, size int64, paths ...string) blob.Owner {
	r.Helper()
	fence := r.fence(w, job)
	r.step(Received{Session: w.session, Up: wire.Up{Results: []wire.Result{{Fence: fence, Outcome: outcome, Artifacts: artifactsOf(fence, size, paths...)}}}})
	return blob.AttemptOwner(fence)
}

// sources lists where the first input of a job's last assignment comes from.
func (w *fakeWorker) sources(job string) (list []string) {
	for _, a := range slices.Backward(w.assigned) {
		if a.Job == job {
			for _, from := range a.Inputs[0].Sources {
				list = append(list, fmt.Sprintf("%s:%d:%t", from.Job, from.Manifest.Owner.ID, from.Optional))
			}
			break
		}
	}
	return list
}

func TestArtifactsAreThoseOfTheLastAttemptThatCameToAnEnd(t *testing.T) {
	r := newHarness(t, Config{})
	old, w := r.join("old", 4), r.joinWithFiles("w", 4)
	r.submit("r", `jobs:
  - {id: a, command: x, artifacts: [f], retries: 1, backoff: 0}
  - {id: other, command: x, artifacts: [f]}
  - {id: b, command: x, depends_on: [a, other], inputs: {IN: a/f}}`)
	other, failed := r.leave(w, "other", spec.OutcomeCompleted, 1, "f"), r.leave(w, "a", spec.OutcomeFailed, 1, "f")
	r.settle()
	drained := r.leave(w, "a", spec.OutcomeDrained, 1, "f")
	r.equal("kept", []bool{r.state.KeepsFiles(failed), r.state.KeepsFiles(drained)}, "[true false]")
	completed := r.leave(w, "a", spec.OutcomeCompleted, 7, "f")
	r.equal("kept", []bool{r.state.KeepsFiles(failed), r.state.KeepsFiles(completed)}, "[false true]")
	r.equal("the totals", *r.job("r", "a").Artifacts, "{1 7}")
	r.equal("the input", w.sources("b"), fmt.Sprintf("[a:%d:false]", completed.ID))
	b := r.fence(w, "b")
	r.equal("b may read", []bool{r.state.MayRead(b, completed), r.state.MayRead(b, other), r.state.MayRead(b, failed)}, "[true false false]")
	r.report(w, "b", spec.OutcomeCompleted)
	r.equal("b may read after its end", r.state.MayRead(b, completed), "false")
	r.write(&fsm.Retry{Run: "r", Job: "a"})
	r.equal("kept after a retry", []bool{r.state.KeepsFiles(completed), r.state.KeepsFiles(other)}, "[false true]")
	r.equal("the jobs of a worker without the capability", old.jobs(), "[]")

	r.step(Received{Session: w.session, Up: wire.Up{Results: []wire.Result{
		{Fence: r.fence(w, "a"), Outcome: spec.OutcomeCompleted, Artifacts: artifactsOf(other.ID, 1, "f")},
	}}})
	a := r.job("r", "a")
	r.equal("a claim to another's files", fmt.Sprint(a.Artifacts, " ", a.Attempts[3].Error), "<nil> its worker reported artifacts that are not the attempt's")
}

func TestFileInputsOfEveryKindOfJob(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.joinWithFiles("w", 8)
	r.submit("r", `on_failure: {command: x, inputs: {IN: lacks/none}}
jobs:
  - {id: map, each: {range: 3}, command: x, artifacts: ["*"], allow_failure: true}
  - {id: sum, command: x, depends_on: map, inputs: {IN: map/part}}
  - {id: web, type: service, port: 80, command: x, depends_on: map, inputs: {IN: map/part}}
  - {id: lacks, command: x, depends_on: map, inputs: {IN: map/extra}, artifacts: [none]}`)
	first := r.leave(w, "map@0", spec.OutcomeCompleted, 1, "extra", "part/a")
	r.report(w, "map@1", spec.OutcomeFailed)
	last := r.leave(w, "map@2", spec.OutcomeCompleted, 1, "extras", "part/a")
	const gathered = "[map@0:1:false map@1:0:true map@2:3:false]"
	r.equal("the input of a job", w.sources("sum"), gathered)
	r.equal("the input of a service", w.sources("web"), gathered)
	r.equal("why a job lacks its input", r.job("r", "lacks").Reason, `it reads map/extra, but job map@2 (completed) has no artifact "extra"`)
	r.equal("sum may read", r.state.MayRead(r.fence(w, "sum"), last), "true")
	run := r.state.RunByID(spec.DefaultTenant, "r")
	one, two := r.state.JobByID(run, "map@0"), r.state.JobByID(run, "map@2")
	r.equal("equal digests", []bool{one.ArtifactDigest("part") == two.ArtifactDigest("part"), one.ArtifactDigest(".") == two.ArtifactDigest(".")}, "[true false]")

	for _, c := range [][2]string{{"lacks/none", "not one of its ancestors"}, {"sum/x", "declares no artifact"}, {"map/part", "<nil>"}} {
		input, want := c[0], c[1]
		late, _, err := spec.ParseFragment("late.yaml", []byte("jobs: [{id: late, command: x, depends_on: sum, inputs: {IN: "+input+"}}]"))
		op := must(fsm.NewExtend("r", must(late, err), nil, ""))
		if answer := r.step(Write{Request: fsm.Request{Tenant: spec.DefaultTenant, Op: op}}).Answers[0]; !strings.Contains(fmt.Sprint(answer.Err), want) {
			t.Errorf("an added job that reads %s: got %v, want %s", input, answer.Err, want)
		}
	}
	r.report(w, "sum", spec.OutcomeCompleted)
	r.equal("the input of an added job", w.sources("late"), gathered)
	r.report(w, "late", spec.OutcomeCompleted)
	web := r.fence(w, "web")
	r.step(Received{Session: w.session, Up: wire.Up{Ready: []uint64{web}}})
	r.equal("the input of on_failure", w.sources("on_failure"), "[lacks:0:true]")
	r.report(w, "on_failure", spec.OutcomeCompleted)

	r.write(&fsm.DeleteRun{Run: "r"})
	r.equal("a service outlives its run", []bool{r.state.KeepsFiles(first), r.state.MayRead(web, last)}, "[true true]")
	r.write(&fsm.StopService{Name: "web"})
	r.report(w, "web", spec.OutcomeCancelled)
	r.equal("files at the end", slices.Collect(r.state.StoredFiles()), "[]")
}

func TestAJobGoesWhereMostOfItsBytesAreIfThereIsRoom(t *testing.T) {
	r := newHarness(t, Config{})
	small, large := r.joinWithFiles("small", 8, "s"), r.joinWithFiles("large", 1, "l")
	r.submit("r", `jobs:
  - {id: a, command: x, artifacts: [f, g, h], requirement: s}
  - {id: b, command: x, artifacts: [f], requirement: l}
  - {id: c, each: {range: 2}, command: x, depends_on: [a, b], inputs: {A: a/f, B: b/f}}`)
	r.leave(large, "b", spec.OutcomeCompleted, 20, "f")
	r.leave(small, "a", spec.OutcomeCompleted, 10, "f", "g", "h")
	r.equal("the jobs", fmt.Sprint(large.jobs(), small.jobs()), "[b c@0] [a c@1]")
}

func TestTooManyItemsToGatherFailTheReader(t *testing.T) {
	r := newHarness(t, Config{})
	r.checked = false
	w := r.joinWithFiles("w", 5001)
	r.submit("r", `jobs:
  - {id: map, each: {range: 5001}, command: x, artifacts: ["*"]}
  - {id: one, command: x, depends_on: map, inputs: {A: map/}}
  - {id: two, command: x, depends_on: map, inputs: {A: map/, B: map/}}`)
	var results []wire.Result
	for _, a := range w.assigned {
		results = append(results, wire.Result{Fence: a.Fence, Outcome: spec.OutcomeCompleted})
	}
	r.step(Received{Session: w.session, Up: wire.Up{Results: results}})
	r.equal("the sources", len(w.sources("one")), "5001")
	r.equal("the reason", r.job("r", "two").Reason, "it reads the files of over 10000 items, which is the limit: gather them in several steps")
}

func TestFilesAreReadFromAFanOutThatWasCancelledBeforeItHadAllItsItems(t *testing.T) {
	r := newHarness(t, Config{MaxOpenJobs: 6})
	w := r.joinWithFiles("w", 1)
	r.submit("r", `on_failure: {command: x, inputs: {IN: map/part}}
jobs:
  - {id: broken, command: x}
  - {id: plan, command: x}
  - {id: map, each: plan.list, command: x, depends_on: plan, artifacts: [part]}`)
	r.report(w, "broken", spec.OutcomeFailed)
	r.complete(w, r.fence(w, "plan"), "list=["+strings.Repeat("0,", 19)+"0]")
	r.leave(w, "map@0", spec.OutcomeCompleted, 1, "part")
	r.write(&fsm.Cancel{Run: "r", Job: "map"})
	for _, fence := range w.killed {
		r.step(Received{Session: w.session, Up: wire.Up{Results: []wire.Result{{Fence: fence, Outcome: spec.OutcomeCancelled}}}})
	}
	r.equal("items are missing", r.job("r", "map").PendingItems > 0, "true")
	r.equal("the first sources", w.sources("on_failure")[:2], "[map@0:3:true map@1:0:true]")
}
