package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestHistoryAReaderSeesEachRunOnceWhileItMoves(t *testing.T) {
	const runs, rounds = 4, 5
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: slices.Concat([]string{"--archive-after", "1ms"}, collectSoon)})
	var ids []string
	for i := range runs {
		ids = append([]string{fmt.Sprint("r", i)}, ids...)
		f.submit(ids[0], `jobs: [{id: once, command: echo $TITAN_RUN}, {id: gate, type: gate, depends_on: once}]`)
	}
	for _, id := range ids {
		f.awaitJob(id, "gate", "approval:")
	}

	moving, stop := context.WithCancel(t.Context())
	var reader errgroup.Group
	reader.Go(func() error {
		for moving.Err() == nil {
			if err := readEachOnce(t.Context(), f.api, ids); err != nil {
				return err
			}
		}
		return nil
	})
	defer func() {
		if stop(); !t.Failed() {
			f.check(reader.Wait())
		}
	}()
	// Each retry takes a run out of a segment that the others are in, or on their way into.
	for round := range rounds {
		for _, id := range ids {
			f.cancel(id)
		}
		testcluster.Until(t, "some to be archived", func() bool { return f.archived("runs") > round%runs })
		for _, id := range ids {
			if change, err := f.api.Retry(t.Context(), id, "", false); err != nil || change.Jobs != 1 {
				t.Fatalf("the retry of %s got %+v: %v", id, change, err)
			}
		}
	}
	for _, id := range ids {
		f.wantActions(id, append([]string{"run.submit"}, slices.Repeat([]string{"run.cancel", "run.retry"}, rounds)...)...)
	}
}

// readEachOnce lists some runs of two jobs, and reads the log of the first job of each.
func readEachOnce(ctx context.Context, api *client.Client, ids []string) error {
	runs, err := api.Runs(ctx, client.RunFilter{}, client.Paging{})
	if err != nil || !slices.EqualFunc(runs.Items, ids, func(run spec.RunStatus, id string) bool { return run.ID == id }) {
		return fmt.Errorf("the runs are %+v: %w", runs, err)
	}
	if jobs, err := api.Jobs(ctx, client.JobFilter{}, client.Paging{}); err != nil || len(jobs.Items) != 2*len(ids) {
		return fmt.Errorf("the jobs are %+v: %w", jobs, err)
	}
	for _, id := range ids {
		var log strings.Builder
		if err := api.CopyLog(ctx, &log, id, "once", client.LogOptions{}); err != nil || log.String() != id+"\n" {
			return fmt.Errorf("the log of %s is %q: %w", id, &log, err)
		}
	}
	return nil
}

func TestHistoryALostWorkerStillAddsItsLogToAnArchivedRun(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: slices.Concat(archiveSoon, collectSoon, []string{"--worker-timeout", "3s"})})
	f.submit("r", `jobs: [{id: main, on_lost: fail, command: note began; hold go; echo last words; note said; exec sleep 600}]`)
	f.awaitNoted("began", 1)
	worker := f.Workers[0]
	worker.Pause()
	f.release("go")
	f.awaitNoted("said", 1)
	f.awaitArchived("runs", 1)
	f.wantLog("r/main", "", false)

	worker.Resume()
	testcluster.Until(t, "the log to be stored", func() bool { return len(f.blobsWith(f.Servers[0], "last words\n")) > 0 })
	worker.WaitReady()
	f.awaitCollection()
	worker.Terminate()
	f.restartWith()
	f.wantText(f.MustCLI("job", "logs", "r/main"), "last words")

	// The log goes with the run, out of the archive and into it again.
	f.MustCLI("run", "retry", "r")
	f.cancel("r")
	f.awaitArchived("runs", 1)
	f.wantText(f.MustCLI("job", "logs", "r/main", "--attempt", "1"), "last words")
}
