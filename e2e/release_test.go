//go:build release

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/internal/firstrelease"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// thisRelease, as a node's Binary, is the one under test.
const thisRelease = ""

var firstReleaseBinary = sync.OnceValues(func() (string, error) { return firstrelease.Binary(context.Background()) })

// mixedFleet is a fleet whose nodes and commands can be of the first release.
type mixedFleet struct {
	*fleet
	old string
}

// newMixedFleet lays out three servers of the first release, and starts nothing.
func newMixedFleet(t *testing.T, workers int, serverArgs ...string) mixedFleet {
	old, err := firstReleaseBinary()
	if err != nil {
		t.Fatal(err)
	}
	f := newFleet(t, testcluster.Options{
		Servers: 3, Workers: workers, Secure: true, ServerArgs: slices.Concat(longWorkerTimeout, []string{"--snapshot-entries", "50"}, serverArgs),
	})
	for _, n := range f.Servers {
		n.Binary = old
	}
	return mixedFleet{f, old}
}

func (f mixedFleet) oldCLI(args ...string) testcluster.Result {
	f.t.Helper()
	command := f.Command(args...)
	command.Path = f.old
	return f.Run(command)
}

func (f mixedFleet) mustOldCLI(args ...string) string {
	f.t.Helper()
	result := f.oldCLI(args...)
	if result.Code != 0 {
		f.t.Fatalf("the old titan %v got %+v", args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

func (f mixedFleet) stop(n *testcluster.Node) {
	f.t.Helper()
	if n.Running() && n.Terminate() != 0 {
		f.t.Fatalf("%s exited with %d", n.Name, n.Wait())
	}
}

// swap restarts a server with another binary, as an operator would.
func (f mixedFleet) swap(n *testcluster.Node, binary string) {
	f.t.Helper()
	f.stop(n)
	n.Binary = binary
	n.Start()
	f.WaitHealthy()
}

func (f mixedFleet) makeLeader(n *testcluster.Node) {
	f.t.Helper()
	testcluster.Until(f.t, n.Name+" leads", func() bool { return f.CLI("cluster", "transfer", n.Name).Code == 0 })
}

func TestSideBySideUnderLoadThereAndBackAndThroughTheUpgrade(t *testing.T) {
	f := newMixedFleet(t, 2)
	f.Workers[0].Binary = f.old
	f.StartAll()
	f.mustOldCLI("schedule", "create", "tick", "--cron", "* * * * * *", "--missed", "all", "--", "sh", "-c", `note fired "$TITAN_RUN"`)
	long := f.WriteFile("long.yaml", `jobs:
  - {id: old, requirement: "host:w1", command: 'note long old; hold end; echo done'}
  - {id: new, requirement: "host:w2", command: 'note long new; hold end; echo done'}
`)
	f.mustOldCLI("job", "submit", long, "--id", "long")
	f.awaitNoted("long", 2)

	loading, stopLoad := context.WithCancel(t.Context())
	defer stopLoad()
	var load errgroup.Group
	var submitted, checks int
	// pause holds the load back, since only servers at one index can be compared.
	var pause sync.Mutex
	load.Go(func() error {
		for api := f.Client(); loading.Err() == nil; submitted++ {
			pause.Lock()
			err := runPair(t.Context(), api, "load-"+strconv.Itoa(submitted))
			pause.Unlock()
			if err != nil {
				t.Errorf("the load failed: %v", err)
				return err
			}
		}
		return nil
	})

	// check has a server lead while the load, the schedule, both workers and both CLIs are at work.
	check := func(leader *testcluster.Node, format int) {
		t.Helper()
		f.makeLeader(leader)
		ran, fired := len(f.noted("ran")), len(f.noted("fired"))
		checks++
		f.mustOldCLI("job", "submit", "--wait", "--requirement", "host:w1", "--", "note", "asked", "old", strconv.Itoa(checks))
		f.MustCLI("job", "submit", "--wait", "--requirement", "host:w2", "--", "note", "asked", "new", strconv.Itoa(checks))
		f.wantText(f.mustOldCLI("cluster", "status"), "w1", "w2")
		f.awaitNoted("ran", ran+40)
		f.awaitNoted("fired", fired+1)
		f.wantFormat(format)
		pause.Lock()
		defer pause.Unlock()
		f.WaitConverged()
	}
	s1, s2, s3 := f.Servers[0], f.Servers[1], f.Servers[2]
	for _, step := range []struct {
		server *testcluster.Node
		binary string
		// wipe has it take a snapshot from the leader of the step before.
		wipe   bool
		leader *testcluster.Node
	}{
		{server: s1, binary: thisRelease, leader: s1},
		{server: s2, binary: thisRelease, leader: s3},
		{server: s3, binary: thisRelease, leader: s2},

		{server: s1, binary: f.old, wipe: true, leader: s1},
		{server: s2, binary: f.old, leader: s3},
		{server: s3, binary: f.old, leader: s3},

		{server: s1, binary: thisRelease, wipe: true, leader: s2},
		{server: s2, binary: thisRelease, leader: s2},
		{server: s3, binary: thisRelease, leader: s1},
	} {
		if f.stop(step.server); step.wipe {
			step.server.Wipe()
		}
		f.swap(step.server, step.binary)
		check(step.leader, 1)
	}
	f.wantUpgrade(spec.FormatUpgrade{From: 1, To: fsm.Format})
	check(s1, fsm.Format)
	f.stop(s2)
	s2.Wipe()
	f.swap(s2, thisRelease)
	check(s2, fsm.Format)

	stopLoad()
	if load.Wait() != nil {
		t.FailNow()
	}
	f.mustOldCLI("schedule", "pause", "tick")
	f.release("end")
	f.mustOldCLI("run", "wait", "long")
	for _, job := range []string{"long/old", "long/new"} {
		if fromOld, fromNew := f.mustOldCLI("job", "logs", job), f.MustCLI("job", "logs", job); fromOld != "done" || fromNew != "done" {
			t.Errorf("the log of %s is %q and %q", job, fromOld, fromNew)
		}
	}
	for kind, want := range map[string]int{"long": 2, "ran": 2 * submitted, "asked": 2 * checks, "fired": f.awaitEveryFiring("tick")} {
		lines := slices.Sorted(slices.Values(f.noted(kind)))
		if count, distinct := len(lines), len(slices.Compact(lines)); count != want || distinct != want {
			t.Errorf("the ledger has %d lines of %q, %d of them distinct, and should have %d", count, kind, distinct, want)
		}
	}
	f.WaitConverged()
}

// awaitEveryFiring requires a completed run for each second that a paused schedule
// was at work, and returns how many those are.
func (f mixedFleet) awaitEveryFiring(schedule string) int {
	f.t.Helper()
	firings, err := client.Collect(f.t.Context(), 0, func(ctx context.Context, p client.Paging) (spec.Page[spec.Firing], error) {
		return f.api.Firings(ctx, schedule, p)
	})
	if err != nil || len(firings) == 0 {
		f.t.Fatalf("read %d firings: %v", len(firings), err)
	}
	slices.SortFunc(firings, func(a, b spec.Firing) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	for i, firing := range firings {
		if second := firing.ScheduledAt.Unix() - firings[0].ScheduledAt.Unix(); second != int64(i) || firing.Run == "" {
			f.t.Fatalf("firing %d is for second %d: %+v", i, second, firing)
		}
		f.awaitRun(firing.Run, spec.RunCompleted)
	}
	return len(firings)
}

// runPair runs two jobs, one after the other, that each note that they ran.
func runPair(ctx context.Context, api *client.Client, id string) error {
	const workflow = `jobs:
  - {id: a, command: &note 'echo "ran $TITAN_RUN/$TITAN_JOB" >>"$NOTES/ledger"'}
  - {id: b, command: *note, depends_on: a}
`
	if _, err := api.Submit(ctx, spec.Submission{ID: id, Source: workflow}); err != nil {
		return err
	}
	run, err := api.WaitRun(ctx, id)
	if err == nil && run.State != spec.RunCompleted {
		err = fmt.Errorf("run %s is %s", id, run.State)
	}
	return err
}
