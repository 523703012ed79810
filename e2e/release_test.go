//go:build release

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// firstRelease is the commit of format 1.
const firstRelease = "43c02fb"

// buildRelease builds titan as it was at a commit of this repository.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	dir := t.TempDir()
	build := exec.Command("sh", "-ec", `git -C .. archive -o "$2/source.tar" "$1"; cd "$2"; tar -xf source.tar; go build -o titan ./cmd/titan`, "sh", commit, dir)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s, which needs the repository's history: %v\n%s", commit, err, out)
	}
	return filepath.Join(dir, "titan")
}

func TestThisReleaseAndTheFirstRunSideBySide(t *testing.T) {
	old := buildRelease(t, firstRelease)
	f := newFleet(t, testcluster.Options{
		Servers: 3, Workers: 2, Secure: true, ServerArgs: slices.Concat(longWorkerTimeout, []string{"--snapshot-entries", "50"}),
	})
	for _, n := range slices.Concat(f.Servers, f.Workers[:1]) {
		n.Binary = old
	}
	f.StartAll()
	oldCLI := func(args ...string) string {
		t.Helper()
		command := f.Command(args...)
		command.Path = old
		result := f.Run(command)
		if result.Code != 0 {
			t.Fatalf("the old titan %v got %+v", args, result)
		}
		return strings.TrimSpace(result.Stdout)
	}
	oldCLI("schedule", "create", "tick", "--cron", "* * * * * *", "--", "sh", "-c", `echo "fired $TITAN_RUN" >>"$NOTES/ledger"`)
	long := f.WriteFile("long.yaml", `jobs:
  - {id: old, requirement: "host:w1", command: 'echo "long old" >>"$NOTES/ledger"; hold end; echo done'}
  - {id: new, requirement: "host:w2", command: 'echo "long new" >>"$NOTES/ledger"; hold end; echo done'}
`)
	oldCLI("job", "submit", long, "--id", "long")
	f.awaitNoted("long", 2)

	loading, stopLoad := context.WithCancel(t.Context())
	defer stopLoad()
	var load errgroup.Group
	var submitted int
	// calm holds the load back, since only servers at one index can be compared.
	var calm sync.Mutex
	load.Go(func() error {
		for api := f.Client(); loading.Err() == nil; submitted++ {
			calm.Lock()
			err := runPair(t.Context(), api, "load-"+strconv.Itoa(submitted))
			calm.Unlock()
			if err != nil {
				return err
			}
		}
		return nil
	})

	// Each server leads after its change, so each release leads the other.
	replace := func(n *testcluster.Node, binary string, wipe bool) {
		t.Helper()
		if status := n.Terminate(); status != 0 {
			t.Fatalf("%s exited with %d", n.Name, status)
		}
		if wipe {
			n.Wipe()
		}
		n.Binary = binary
		n.Start()
		f.WaitHealthy()
		testcluster.Until(t, n.Name+" leads", func() bool { return f.CLI("cluster", "transfer", n.Name).Code == 0 })
		f.awaitNoted("ran", len(f.noted("ran"))+40)
		oldCLI("run", "status", "long")
		f.MustCLI("run", "status", "long")
		calm.Lock()
		defer calm.Unlock()
		f.WaitConverged()
	}
	for _, n := range f.Servers {
		replace(n, "", false)
	}
	replace(f.Servers[0], old, false)
	// An empty folder takes the other release's snapshot.
	replace(f.Servers[1], "", true)
	replace(f.Servers[2], old, true)
	replace(f.Servers[1], old, false)
	replace(f.Servers[0], "", false)

	stopLoad()
	if err := load.Wait(); err != nil {
		t.Fatal(err)
	}
	oldCLI("schedule", "pause", "tick")
	f.release("end")
	oldCLI("run", "wait", "long")
	for _, job := range []string{"long/old", "long/new"} {
		if fromOld, fromNew := oldCLI("job", "logs", job), f.MustCLI("job", "logs", job); fromOld != "done" || fromNew != "done" {
			t.Errorf("the log of %s is %q and %q", job, fromOld, fromNew)
		}
	}
	f.WaitConverged()
	for kind, least := range map[string]int{"long": 2, "ran": 2 * submitted, "fired": 1} {
		lines := slices.Sorted(slices.Values(f.noted(kind)))
		if count, distinct := len(lines), len(slices.Compact(lines)); distinct != count || count < least {
			t.Errorf("the ledger has %d lines of %q, %d of them distinct, and should have %d or more", count, kind, distinct, least)
		}
	}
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
