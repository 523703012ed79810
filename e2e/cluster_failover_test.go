package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// fullScale makes the tests that stand for a million jobs or minutes of silence
// use those figures.
var fullScale = os.Getenv("TITAN_TEST_FULL_SCALE") != ""

// longWorkerTimeout keeps a busy machine from making a worker seem lost, which would
// rightly run its jobs again.
var longWorkerTimeout = []string{"--worker-timeout", "10m"}

func TestClusterRunsEachOf1000JobsOnceThroughTheLeadersDeath(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 2, ServerArgs: longWorkerTimeout})
	const jobs, width = 1000, 20
	parentsOf := func(job int) []int {
		if job < width {
			return nil
		}
		return []int{job - width, job - job%width - width + (job+7)%width}
	}
	var workflow strings.Builder
	workflow.WriteString("jobs:\n")
	for job := range jobs {
		command := `echo "ran $TITAN_JOB" >>"$NOTES/ledger"`
		if job == jobs*3/4 {
			command = "hold killed; " + command // so that the run cannot end first
		}
		parents := strings.ReplaceAll(fmt.Sprint(parentsOf(job)), " ", ", ")
		fmt.Fprintf(&workflow, "  - {id: %d, command: '%s', depends_on: %s}\n", job, command, parents)
	}
	submit := f.Command("job", "submit", f.WriteFile("graph.yaml", workflow.String()), "--wait")
	var output strings.Builder
	submit.Stdout, submit.Stderr = &output, &output
	if err := submit.Start(); err != nil {
		t.Fatal(err)
	}
	f.awaitNoted("ran", jobs/4)
	f.KillLeader()
	f.release("killed")
	if err := submit.Wait(); err != nil {
		t.Fatalf("--wait ended with %v:\n%s", err, &output)
	}

	ran := map[int]bool{}
	for _, line := range f.noted("ran") {
		job, _ := strconv.Atoi(line)
		if ran[job] || slices.ContainsFunc(parentsOf(job), func(parent int) bool { return !ran[parent] }) {
			t.Fatalf("job %d ran twice, or before a parent", job)
		}
		ran[job] = true
	}
	if len(ran) != jobs {
		t.Errorf("%d jobs ran, want %d", len(ran), jobs)
	}
	f.WaitConverged()
}

// traffic makes calls of several kinds until it is stopped, and fails the test on
// the first that fails.
type traffic struct {
	f      *fleet
	rounds atomic.Int64
	stop   func()
}

func startTraffic(f *fleet, api *client.Client, callers int) *traffic {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	var serial atomic.Int64
	load := &traffic{f: f, stop: func() {
		cancel()
		running.Wait()
	}}
	f.t.Cleanup(load.stop)
	for range callers {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := trafficRound(f.t.Context(), api, fmt.Sprintf("call-%d", serial.Add(1))); err != nil {
					f.t.Errorf("a client call failed: %v", err)
					return
				}
				load.rounds.Add(1)
				time.Sleep(20 * time.Millisecond) // paces the load
			}
		})
	}
	return load
}

func trafficRound(ctx context.Context, api *client.Client, id string) error {
	if _, err := api.PutValue(ctx, id, spec.ValueWrite{Value: id, IfRevision: new(uint64)}); err != nil {
		return err
	}
	if _, err := api.Submit(ctx, spec.Submission{ID: id, Source: `jobs: [{id: main, command: 'note called $TITAN_RUN'}]`}); err != nil {
		return err
	}
	if run, err := api.WaitRun(ctx, id); err != nil || run.State != spec.RunCompleted {
		return errors.Join(err, fmt.Errorf("%s is %s", id, run.State))
	}
	_, err := api.Value(ctx, id)
	return err
}

func (l *traffic) awaitMore() {
	l.f.t.Helper()
	before := l.rounds.Load()
	testcluster.Until(l.f.t, "more calls to succeed", func() bool { return l.rounds.Load() > before+5 || l.f.t.Failed() })
}

func TestClusterRollingRestartFailsNoCall(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true, ServerArgs: longWorkerTimeout})
	load := startTraffic(f, f.api, 3)
	// The leader goes first, so that at least one of them has it to hand over.
	for _, server := range append([]*testcluster.Node{f.Leader()}, f.Followers()...) {
		load.awaitMore()
		if code := server.Terminate(); code != 0 {
			t.Fatalf("%s exited with %d", server.Name, code)
		}
		load.awaitMore()
		server.Start()
		server.WaitReady()
	}
	load.stop()
	f.wantNoted("called", int(load.rounds.Load()))
	if !slices.ContainsFunc(f.Servers, func(n *testcluster.Node) bool { return strings.Contains(n.Log(), "handing the leadership over") }) {
		t.Error("no leader handed over before it stopped")
	}
	f.WaitConverged()
}

func TestClusterKilledWholeLosesNothingAndRepeatsNothing(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: append([]string{"--snapshot-entries", "20"}, longWorkerTimeout...)})
	f.submit("long", `
jobs:
  - {id: through, command: note began through; hold restarted}
  - {id: during, command: note began during; hold killed; note ended}
  - {id: child, command: note began child, depends_on: [through, during]}`)
	f.awaitNoted("began", 2)

	// The servers die in the middle of writes.
	ctx, cancel := context.WithCancel(t.Context())
	var acknowledged atomic.Int64
	var writer sync.WaitGroup
	writer.Go(func() {
		for ; ; acknowledged.Add(1) {
			if _, err := f.api.PutValue(ctx, fmt.Sprint(acknowledged.Load()), spec.ValueWrite{Value: "x"}); err != nil {
				return
			}
		}
	})
	testcluster.Until(t, "writes to be acknowledged", func() bool { return acknowledged.Load() > 100 })
	for _, server := range f.Servers {
		server.Kill()
	}
	cancel()
	writer.Wait()
	f.release("killed")
	f.awaitNoted("ended", 1)

	for _, server := range f.Servers {
		server.Start()
	}
	f.awaitJob("long", "during", "completed: completed")
	f.release("restarted")
	f.awaitRun("long", spec.RunCompleted)
	f.awaitJob("long", "through", "completed: completed")
	f.wantNoted("began", 3)
	for key := range acknowledged.Load() {
		if _, err := f.api.Value(t.Context(), fmt.Sprint(key)); err != nil {
			t.Fatalf("the acknowledged key %d: %v", key, err)
		}
	}
	f.WaitConverged()
}

func TestClusterTakesBackAWorkerThatItHadForgotten(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: []string{"--worker-timeout", "2s"}})
	f.Workers[0].Pause()
	f.WaitStatus("the worker to be lost", func(status spec.ClusterStatus) error {
		if len(status.Workers) > 0 {
			return fmt.Errorf("the workers are %v", status.Workers)
		}
		return nil
	})
	if fullScale {
		time.Sleep(2 * time.Minute)
	} else {
		// Minutes of silence leave no trace of it in gossip, and so does a restart.
		f.Servers[0].Restart()
	}
	f.Workers[0].Resume()
	f.settle("w1")
}

func TestClusterSnapshotsOfALargeStateCauseNoElection(t *testing.T) {
	runs, each := 2, 10_000
	// A long election timeout takes a busy machine out of the result.
	args := []string{"--snapshot-entries", "100", "--election-timeout", "3s"}
	if fullScale {
		runs, each, args = 10, spec.MaxRunJobs, []string{"--snapshot-entries", "500"}
	}
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: args})
	var workflow strings.Builder
	workflow.WriteString(`{"defaults": {"requirement": "absent"}, "jobs": [{"id": "first", "command": "true"}`)
	for job := range each - 1 {
		fmt.Fprintf(&workflow, `, {"id": "j%d", "command": "true %d", "depends_on": "first"}`, job, job)
	}
	workflow.WriteString("]}")
	for run := range runs {
		f.submit(fmt.Sprint("large-", run), workflow.String())
	}
	f.WaitConverged()
	metric := func(server *testcluster.Node, name string) float64 {
		text, err := f.api.Metrics(t.Context(), server.Address())
		_, rest, _ := strings.Cut(text, "\n"+name+" ")
		line, _, _ := strings.Cut(rest, "\n")
		value, notNumber := strconv.ParseFloat(line, 64)
		if err := errors.Join(err, notNumber); err != nil {
			t.Fatalf("read %s: %v", name, err)
		}
		return value
	}
	leader := f.Leader()
	term, loaded := metric(leader, "titan_raft_term"), metric(leader, "titan_raft_last_index")

	load := startTraffic(f, f.api, 2)
	for _, server := range f.Servers {
		testcluster.Until(t, server.Name+" to take a snapshot", func() bool {
			load.awaitMore()
			return metric(server, "titan_raft_snapshot_index") > loaded
		})
	}
	load.stop()
	if now := metric(leader, "titan_raft_term"); now != term {
		t.Errorf("the term went from %v to %v", term, now)
	}
	t.Logf("a snapshot of %d jobs takes %.0f bytes and held up applying for at most %.6f s",
		runs*each, metric(leader, "titan_raft_snapshot_bytes"), metric(leader, "titan_raft_snapshot_pause_seconds"))
}
