package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestWorkerSinkOf700ParentsRunsOnce(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 2})
	const count = 700
	var parents strings.Builder
	var names []string
	for i := range count {
		// The late run must still be open when its sink comes.
		command := `echo "$TITAN_RUN-parent" >>"$NOTES/ledger"`
		if i == 0 {
			command = `hold "$TITAN_RUN"; ` + command
		}
		names = append(names, fmt.Sprint("p", i))
		fmt.Fprintf(&parents, "  - {id: p%d, command: '%s'}\n", i, command)
	}
	sink := `  - {id: sink, command: 'note "$TITAN_RUN-sink" $(grep -c "^$TITAN_RUN-parent" "$NOTES/ledger")', depends_on: [` + strings.Join(names, ", ") + "]}\n"

	f.release("whole")
	f.submit("whole", "jobs:\n"+parents.String()+sink)
	f.awaitRun("whole", spec.RunCompleted)

	f.submit("late", "jobs:\n"+parents.String())
	f.awaitNoted("late-parent", count/7)
	if _, err := f.api.SubmitInto(t.Context(), "late", spec.Submission{Source: "jobs:\n" + sink}); err != nil {
		t.Fatal(err)
	}
	f.release("late")
	f.awaitRun("late", spec.RunCompleted)

	for _, run := range []string{"whole", "late"} {
		f.wantNoted(run+"-parent", count)
		if got := fmt.Sprint(f.noted(run + "-sink")); got != "[700]" {
			t.Errorf("each start of the sink of %s found so many parents done: %s", run, got)
		}
	}
}

func TestWorkerReturnsTheLongJobsThatFollowAFloodOfBriefOnes(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, Slots: 2})
	var source strings.Builder
	for i := range 200 {
		fmt.Fprintf(&source, "  - {id: brief%d, command: ['true']}\n", i)
	}
	f.submit("r", "jobs:\n"+source.String()+`  - {id: long, each: [a, b, c, d, e, f], command: 'note long $TITAN_ATTEMPT; hold long'}`)
	f.awaitNoted("long", 2)
	f.AddWorker("--slots", "4")
	f.awaitNoted("long", 6)
	f.release("long")
	f.awaitRun("r", spec.RunCompleted)
	if got := fmt.Sprint(f.noted("long")); got != "[1 1 1 1 1 1]" {
		t.Errorf("the long jobs ran as the attempts %s", got)
	}
}

func TestWorkerKeepsItsProcessThroughALeadersDeathAndTheChildRunsOnce(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1})
	f.submit("r", `jobs:
  - {id: a, command: note a}
  - {id: b, command: 'note b $$; hold b; note b $$; echo answer=42 >>"$TITAN_OUTPUT"'}
  - {id: child, command: note child, depends_on: [a, b]}`)
	f.awaitJob("r", "a", "completed: completed")
	f.awaitNoted("b", 1)
	f.KillLeader()
	f.settle("w1")
	f.release("b")
	f.awaitRun("r", spec.RunCompleted)

	b := f.awaitJob("r", "b", "completed: completed")
	if pids := f.noted("b"); len(pids) != 2 || pids[0] != pids[1] || b.Outputs["answer"] != "42" {
		t.Errorf("b began and ended as %v, with the outputs %v", pids, b.Outputs)
	}
	f.wantNoted("a", 1)
	f.wantNoted("child", 1)
}

func TestWorkerRepeatsNothingOfPrunedHistory(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: []string{"--keep", "1s"}})
	f.submit("old", `jobs: [{id: a, command: 'note ran; touch left-behind'}, {id: b, command: note ran, depends_on: a}]`)
	f.awaitNoted("ran", 2)
	testcluster.Until(t, "the run to be pruned", func() bool {
		_, err := f.api.Run(t.Context(), "old")
		return client.Code(err) == spec.CodeNotFound
	})
	f.KillLeader()
	f.settle("w1")
	f.wantNoted("ran", 2)
	testcluster.Until(t, "the workspaces to be removed", func() bool {
		entries, err := os.ReadDir(filepath.Join(f.Workers[0].DataDir, "workspaces"))
		return err == nil && len(entries) == 0
	})
}

func TestWorkerServesOtherRunsBesideOneOf100000Jobs(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, Bulk: true})
	huge := &spec.Workflow{}
	for i := range spec.MaxRunJobs {
		job := spec.Job{ID: fmt.Sprint("j", i), Command: spec.Command{Argv: []string{"true"}}}
		job.Requirement = []string{"absent"}
		huge.Jobs = append(huge.Jobs, job)
	}
	if _, err := f.api.Submit(t.Context(), spec.Submission{ID: "huge", Workflow: huge}); err != nil {
		t.Fatal(err)
	}
	f.settle("w1")

	// What keeps these quick is that no answer grows with the run.
	for _, route := range []string{"/v1/runs", "/v1/runs/huge", "/v1/runs/huge/jobs", "/v1/jobs?state=queued"} {
		var answer struct {
			Jobs  []spec.JobStatus
			Items []struct{ Jobs []spec.JobStatus }
		}
		if err := f.Servers[0].Get(route, &answer); err != nil {
			t.Fatal(err)
		}
		size := len(answer.Jobs)
		for _, item := range answer.Items {
			size += 1 + len(item.Jobs)
		}
		if size == 0 || size > 1000 {
			t.Errorf("%s answered with %d entries", route, size)
		}
	}
	if change, err := f.api.Cancel(t.Context(), "huge", ""); err != nil || change.Jobs != spec.MaxRunJobs {
		t.Errorf("cancel: %+v, %v", change, err)
	}
	f.awaitRun("huge", spec.RunCancelled)
}

func TestWorkerPassesParamsAndArgumentsUnchanged(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	const text = "it's \"$HOME\" $(note executed) `note executed`\n; note executed \\ * %s {{x}}"
	file := f.WriteFile("echo.yaml", `{params: {TEXT: null}, jobs: [{id: main, command: 'printf "<%s>" "$TEXT"'}]}`)
	f.MustCLI("job", "submit", file, "--id", "param", "--param", "TEXT="+text, "--wait")
	f.MustCLI("job", "submit", "--id", "argument", "--wait", "--", "printf", "<%s>", text)
	for _, run := range []string{"param", "argument"} {
		if got := f.MustCLI("job", "logs", run+"/main"); got != "<"+text+">" {
			t.Errorf("the %s arrived as %q", run, got)
		}
	}
	f.wantNoted("executed", 0)
}

func TestWorkerDrain(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, WorkerArgs: []string{"--drain-timeout", "6s"}})
	f.submit("r", `jobs:
  - {id: good, command: 'note start; hold draining'}
  - {id: bad, command: 'note start; hold draining; exit 3'}
  - {id: long, command: 'note start; hold again', max_losses: 1}
  - {id: once, command: 'note start; hold again', on_lost: fail}
  - {id: child, command: note child, depends_on: good, on_lost: fail}`)
	f.awaitNoted("start", 4)
	worker := f.Workers[0]
	worker.Signal(os.Interrupt)
	worker.WaitLog("draining")
	f.release("draining")
	if status := worker.Wait(); status != 0 {
		t.Errorf("the worker exited with %d", status)
	}
	f.awaitJob("r", "good", "completed: completed")
	f.awaitJob("r", "bad", "failed: failed")
	f.awaitJob("r", "long", "queued: drained")
	f.awaitJob("r", "once", "failed: drained")
	f.wantNoted("child", 0)

	f.release("again")
	worker.Start()
	f.awaitJob("r", "long", "completed: drained completed")
	f.awaitRun("r", spec.RunFailed)
	f.wantNoted("child", 1)

	f.MustCLI("worker", "drain", worker.Name)
	if status := worker.Wait(); status != 0 {
		t.Errorf("after the drain command, the worker exited with %d", status)
	}
}

func TestWorkerSecondOnAFolderOrANameStopsAndSaysSo(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	first := f.Workers[0]
	f.submit("r", `jobs: [{id: a, command: 'note start; hold a'}]`)
	f.awaitNoted("start", 1)
	for want, second := range map[string]*testcluster.Node{
		"in use by another worker": f.NewWorker("--data-dir", first.DataDir),
		"refused":                  f.NewWorker("--name", first.Name),
	} {
		second.Start()
		if status := second.Wait(); status != 1 || !strings.Contains(second.Log(), want) {
			t.Errorf("want %q; it exited with %d and said:\n%s", want, status, second.Log())
		}
	}
	f.release("a")
	f.awaitJob("r", "a", "completed: completed")
}
