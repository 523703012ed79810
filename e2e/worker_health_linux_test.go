package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// awaitWorker waits until `worker list` and the metrics show w1 as unhealthy for
// a cause and a reason or, without those, as ready.
func (f *fleet) awaitWorker(cause, reason string) {
	f.t.Helper()
	state, series := "ready", `titan_workers{state="unhealthy"} 0`
	if cause != "" {
		state, series = "unhealthy", `titan_workers_unhealthy{cause="`+cause+`"} 1`
	}
	testcluster.Eventually(f.t, "w1 to be "+state, func() error {
		row := strings.Split(f.MustCLI("worker", "list"), "\n")[1]
		response, err := f.HTTPClient().Get(f.Leader().URL() + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		if strings.Fields(row)[1] != state || !strings.Contains(row, reason) || !strings.Contains(string(metrics), series) {
			return fmt.Errorf("it is %q, or the metrics lack %s", row, series)
		}
		return err
	})
}

// mountSmallDisk makes dir a file system of 2 MiB.
func mountSmallDisk(t *testing.T, dir string) {
	t.Helper()
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
		t.Skipf("this test may not mount a file system: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
}

func TestWorkerWithAFullDiskTakesNoJobsUntilThereIsRoom(t *testing.T) {
	f := startFleet(t, testcluster.Options{})
	w1 := f.NewWorker()
	mountSmallDisk(t, w1.DataDir)
	w1.Start()
	w1.WaitReady()
	f.AddWorker("--slots", "1")

	filler := filepath.Join(w1.DataDir, "filler")
	if err := os.WriteFile(filler, make([]byte, 3<<20), 0o600); err == nil {
		t.Fatal("the disk is not full")
	}
	f.submit("flood", `jobs: [{id: a, each: {range: 40}, on_lost: fail, command: "echo hello; note ran $TITAN_WORKER"}]`)
	f.submit("pinned", `jobs: [{id: a, requirement: "host:w1", command: echo hello}]`)
	f.awaitRun("flood", spec.RunCompleted)
	f.wantNoted("ran w2", 40)
	f.awaitJob("flood", "a@0", "completed: completed")
	f.awaitWorker("disk_full", "the disk is full")
	f.awaitJob("pinned", "a", "queued:")

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	f.awaitJob("pinned", "a", "completed: completed")
	f.awaitWorker("", "")

	// Files that never fit fail their job in the end, and leave the worker its room.
	big := make([]byte, 3<<20)
	_, _ = rand.Read(big)
	f.WriteFile("big/data", string(big))
	f.MustCLI("job", "submit", "--id", "big", f.WriteFile("big/flow.yaml", `{files: [data], jobs: [{id: a, requirement: "host:w1", command: "true"}]}`))
	if job := f.awaitJob("big", "a", "failed: failed"); !strings.Contains(job.Reason, "no space left") {
		t.Errorf("the reason is %q", job.Reason)
	}
	f.settle("w1")
}

// A limit on the size of files makes writes fail as a full disk does, and needs no root.
func TestWorkerThatCannotWriteHandsAttemptsBack(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	f.submit("r", `jobs:
  - {id: part, each: [x], command: 'echo v=1 >>"$TITAN_OUTPUT"'}
  - {id: ask, type: gate, depends_on: part}
  - {id: sum, depends_on: ask, inputs: {IN: part.v}, on_lost: fail, command: 'cat "$IN"'}`)
	f.awaitJob("r", "ask", "approval:")
	var usual unix.Rlimit
	limit := func(to, old *unix.Rlimit) {
		if err := unix.Prlimit(f.Workers[0].PID(), unix.RLIMIT_FSIZE, to, old); err != nil {
			t.Fatal(err)
		}
	}
	limit(nil, &usual)
	limit(&unix.Rlimit{Max: usual.Max}, nil)
	f.MustCLI("job", "approve", "r/ask")
	testcluster.Until(t, "the attempt to end", func() bool {
		job, err := f.api.Job(t.Context(), "r", "sum")
		if job.State.Ended() {
			t.Fatalf("the job is %s: %s", job.State, job.Reason)
		}
		return err == nil && job.State == spec.JobQueued
	})
	f.awaitWorker("system_limit", "file too large")

	// A new leader hears of it before it assigns anything.
	f.Servers[0].Restart()
	f.awaitWorker("system_limit", "file too large")
	f.awaitJob("r", "sum", "queued:")

	limit(&usual, nil)
	f.awaitJob("r", "sum", "completed: completed")
	f.awaitWorker("", "")
}

// The limit does not bind root, so it stops the jobs and spares the worker's threads.
func TestWorkerThatCannotStartProcessesStaysUnhealthy(t *testing.T) {
	if _, err := user.Lookup("nobody"); err != nil || os.Geteuid() != 0 {
		t.Skip("running jobs as another account needs root and the account nobody")
	}
	f := startFleet(t, testcluster.Options{})
	for _, dir := range []string{filepath.Dir(f.Dir), f.Dir} {
		if err := os.Chmod(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	w1 := f.AddWorker("--user", "nobody", "--slots", "2")
	// The system refuses a process only to an account that has one already.
	f.submit("first", `jobs: [{id: a, command: "echo started; exec sleep 600"}]`)
	testcluster.Until(t, "a job to run", func() bool {
		job, err := f.api.Job(t.Context(), "first", "a")
		return err == nil && job.State == spec.JobRunning && strings.Contains(f.MustCLI("job", "logs", "first/a"), "started")
	})
	var usual unix.Rlimit
	limit := func(to, old *unix.Rlimit) {
		if err := unix.Prlimit(w1.PID(), unix.RLIMIT_NPROC, to, old); err != nil {
			t.Fatal(err)
		}
	}
	limit(nil, &usual)
	limit(&unix.Rlimit{Max: usual.Max}, nil)
	f.submit("r", `jobs: [{id: a, on_lost: fail, command: "true"}]`)
	// Only the check of health gives this reason.
	f.awaitWorker("system_limit", "start any process")
	f.awaitJob("r", "a", "queued:")

	limit(&usual, nil)
	f.awaitJob("r", "a", "completed: completed")
	f.awaitWorker("", "")
	f.cancel("first")
}
