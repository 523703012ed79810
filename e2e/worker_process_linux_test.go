package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// unrulyTree starts three processes that ignore TERM: one in the job's group, one
// that leaves it, and one that also loses its parent. Each notes its pid.
const unrulyTree = `S='trap "" TERM; note "$TITAN_RUN-pid" $$; exec sleep 600'; ` +
	`sh -c "$S" & setsid sh -c "$S" & (setsid sh -c "$S" >/dev/null 2>&1 &); wait`

// pidStatus returns a field of /proc/PID/status, or "" if there is no such process.
func pidStatus(pid, field string) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

func pidExists(pid string) bool { return pidStatus(pid, "State") != "" }

// awaitDead allows zombies: once a worker is dead, reaping is the system's job.
func (f *fleet) awaitDead(pids []string) {
	f.t.Helper()
	testcluster.Until(f.t, fmt.Sprint("the end of processes ", pids), func() bool {
		return !slices.ContainsFunc(pids, func(pid string) bool {
			state := pidStatus(pid, "State")
			return state != "" && state[0] != 'Z'
		})
	})
}

func TestWorkerCancelAndTimeoutLeaveNoSurvivorOrZombie(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	// A second attempt counts the processes of the first that are still there.
	command := `
    command: |
      test "$TITAN_ATTEMPT" = 1 || exec note "$TITAN_RUN-overlap" $(
        for pid in $(sed -n "s/^$TITAN_RUN-pid //p" "$NOTES/ledger"); do ls -d /proc/$pid; done 2>/dev/null | wc -l)
      ` + unrulyTree
	f.submit("timeout", "jobs:\n  - id: a\n    timeout: 5s\n    retries: 1\n    backoff: 1ms"+command)
	f.submit("cancel", "jobs:\n  - id: a"+command)
	pids := f.awaitNoted("cancel-pid", 3)
	f.cancel("cancel")
	f.awaitJob("cancel", "a", "cancelled: cancelled")
	if slices.ContainsFunc(pids, pidExists) {
		t.Errorf("one of %v is there after the cancel", pids)
	}
	f.MustCLI("job", "retry", "cancel/a")

	f.awaitJob("cancel", "a", "completed: cancelled completed")
	f.awaitJob("timeout", "a", "completed: timeout completed")
	for _, run := range []string{"cancel", "timeout"} {
		if got := fmt.Sprint(f.noted(run + "-overlap")); got != "[0]" {
			t.Errorf("after the %s, the next attempt found %s processes of the first", run, got)
		}
	}
}

// Bulk, since the race detector's own memory is several times what it watches.
func TestWorkerStoresAFloodOfOutputInLittleMemory(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, Bulk: true})
	peakKiB := func() (size int) {
		_, _ = fmt.Sscan(pidStatus(fmt.Sprint(f.Workers[0].PID()), "VmHWM"), &size)
		return size
	}
	before := peakKiB()
	f.submit("r", `jobs: [{id: flood, command: head -c 100000000 /dev/zero}]`)
	f.awaitRun("r", spec.RunCompleted)
	// A pack holds up to 2 MiB of one log.
	testcluster.Until(t, "the log to be stored", func() bool {
		return f.leaderMetric("titan_log_packs_total") >= 100_000_000>>21
	})
	if grown := peakKiB() - before; before == 0 || grown > 50<<10 {
		t.Errorf("100 MB of output grew the worker from %d KiB by %d KiB", before, grown)
	}
}

func TestWorkerCopesWithAwkwardCommands(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	f.submit("r", `
env: {LOGS: `+f.Workers[0].DataDir+`/attempt-logs}
jobs:
  - {id: background, command: 'sleep 600 & note child $!'}
  - {id: flood, command: head -c 10000000 /dev/zero}
  - {id: binary, command: 'printf "a\377\376\000z"'}
  - {id: binary-failure, command: 'printf "a\377z"; exit 1'}
  - {id: absent, command: [no-such-program]}
  - {id: full, command: 'ln -s /dev/full "$LOGS/$TITAN_FENCE.log"; echo last words'}`)
	f.awaitRun("r", spec.RunFailed)

	f.awaitJob("r", "background", "completed: completed")
	if pid := f.noted("child")[0]; pidExists(pid) {
		t.Error("the background child outlived its job")
	}
	f.awaitJob("r", "flood", "completed: completed")
	var tail strings.Builder
	if err := f.api.CopyLog(t.Context(), &tail, "r", "flood", client.LogOptions{Tail: 5}); err != nil || tail.Len() != wire.MaxChunkBytes {
		t.Errorf("the tail of one huge line has %d bytes: %v", tail.Len(), err)
	}
	if got := f.CLI("job", "logs", "r/binary").Stdout; got != "a\xff\xfe\x00z" {
		t.Errorf("bytes that are not UTF-8 came back as %q", got)
	}
	for job, want := range map[string]string{"binary-failure": "z", "absent": "command not found", "full": "no space left on device"} {
		attempt := f.awaitJob("r", job, "failed: failed").Attempts[0]
		if !strings.Contains(attempt.Error+attempt.Tail, want) {
			t.Errorf("%s: %+v", job, attempt)
		}
	}
}

func TestWorkerKilledAndRestartedAtOnceLosesItsAttempts(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: []string{"--worker-timeout", "1h"}})
	f.submit("r", `jobs:
  - {id: again, command: 'note again $$; test "$TITAN_ATTEMPT" = 2 || exec sleep 600'}
  - {id: once, command: 'note once $$; exec sleep 600', on_lost: fail}`)
	pids := slices.Concat(f.awaitNoted("again", 1), f.awaitNoted("once", 1))
	f.Workers[0].Restart()
	f.awaitJob("r", "again", "completed: lost completed")
	f.awaitJob("r", "once", "failed: lost")
	f.awaitDead(pids)
	f.wantNoted("once", 1)
}

func TestWorkerKilledTakesItsProcessesAlongAndOnlyUncancelledJobsMove(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: []string{"--worker-timeout", "6s"}})
	workflow := `jobs:
  - id: a
    command: |
      note "$TITAN_RUN-start"; test "$TITAN_WORKER" = w1 || exit 0
      ` + unrulyTree + `
  - {id: child, command: 'note "$TITAN_RUN-child"', depends_on: a, when: always}`
	f.submit("moved", workflow)
	f.submit("cancelled", workflow)
	pids := slices.Concat(f.awaitNoted("moved-pid", 3), f.awaitNoted("cancelled-pid", 3))
	second := f.AddWorker()
	f.Workers[0].Kill()
	f.cancel("cancelled")
	f.awaitDead(pids)

	f.awaitRun("moved", spec.RunCompleted)
	if a := f.awaitJob("moved", "a", "completed: lost completed"); a.Attempts[1].Worker != second.Name || a.Attempts[1].Fence <= a.Attempts[0].Fence {
		t.Errorf("its attempts are %+v", a.Attempts)
	}
	f.awaitRun("cancelled", spec.RunCancelled)
	f.settle(second.Name)
	for word, count := range map[string]int{"moved-start": 2, "moved-child": 1, "cancelled-start": 1, "cancelled-child": 0} {
		f.wantNoted(word, count)
	}
}

func TestWorkerThatWakesFromAFreezeIsOverruled(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: []string{"--worker-timeout", "4s"}})
	f.submit("r", `jobs:
  - {id: running, command: 'test "$TITAN_WORKER" = w2 || { note running $$; exec sleep 600; }'}
  - {id: ended, command: 'test "$TITAN_WORKER" = w2 || { note ended $$; hold frozen; }; echo "by=$TITAN_WORKER" >>"$TITAN_OUTPUT"'}
  - {id: child, command: note child, depends_on: [running, ended]}`)
	running, ended := f.awaitNoted("running", 1), f.awaitNoted("ended", 1)
	frozen := f.Workers[0]
	f.AddWorker()
	frozen.Pause()
	f.release("frozen")
	f.awaitDead(ended)
	f.awaitRun("r", spec.RunCompleted)

	frozen.Resume()
	f.awaitDead(running)
	f.settle(frozen.Name)
	f.awaitJob("r", "running", "completed: lost completed")
	if job := f.awaitJob("r", "ended", "completed: lost completed"); job.Outputs["by"] != "w2" {
		t.Errorf("the accepted result is %v", job.Outputs)
	}
	f.wantNoted("child", 1)
}
