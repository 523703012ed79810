package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (f *fleet) leaderMetric(name string) (value float64) {
	f.t.Helper()
	_, line, _ := strings.Cut(f.raw(f.Leader()).do("GET /metrics", "").want(200).body, "\n"+name+" ")
	if _, err := fmt.Sscan(line, &value); err != nil {
		f.t.Fatalf("the metric %s: %v", name, err)
	}
	return value
}

func numbers(from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func TestWorkerLogsOutliveAKilledWorkerAndLeader(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: []string{"--worker-timeout", "3s"}})
	began := time.Now().Truncate(time.Millisecond)
	f.submit("r", `jobs:
- {id: quiet, command: "true"}
- {id: long, command: seq 100000}
- {id: lost, on_lost: fail, depends_on: [quiet, long], command: "seq 3000; hold more; echo after the leader; note printed; hold never"}`)
	awaitOutput, wait := f.background("job", "logs", "r/lost", "--follow", "--grep", "^3000$|leader")
	awaitOutput("3000\n")
	f.KillLeader()
	f.release("more")
	awaitOutput("3000\nafter the leader\n")
	// This is the guarantee itself, so it is no condition to wait for: it has five seconds from
	// when the store can be reached.
	time.Sleep(5 * time.Second)
	if packs, left := f.leaderMetric("titan_log_packs_total"), f.leaderMetric("titan_log_unstored_bytes"); packs == 0 || left != 0 {
		t.Errorf("the new leader counts %v packs, and %v bytes that are not stored", packs, left)
	}
	f.Workers[0].Kill()
	f.Workers[0].Wipe()
	// The worker is not yet known to be lost.
	f.wantLog("r/lost", "3000\nafter the leader\n", false)
	f.wantLog("r/long", numbers(1, 100000), true)
	f.wantLog("r/quiet", "", true)
	if err := wait(); err != nil {
		t.Errorf("following a job whose worker is lost: %v", err)
	}
	if got := f.CLI("job", "logs", "r/lost"); got.Stdout != numbers(1, 3000)+"after the leader\n" || !strings.Contains(got.Stderr, "is incomplete") {
		t.Errorf("the lost attempt's log has %d bytes, and the note %q", len(got.Stdout), got.Stderr)
	}
	f.wantLog("r/lost", "after the leader\n", false)
	for args, want := range map[string]string{
		"r/long --tail 2": "99999\n100000\n", "r/long --grep ^9999[89]": "99998\n99999\n", "r/long --tail 20 --grep 0$": "99990\n100000\n",
		"r --grep ^100000|leader": "long  | 100000\nlost  | after the leader\n",
	} {
		if got := f.CLI(append([]string{"job", "logs"}, strings.Fields(args)...)...); got.Code != 0 || got.Stdout != want {
			t.Errorf("job logs %s: %+v", args, got)
		}
	}
	var times []time.Time
	for line := range strings.Lines(f.MustCLI("job", "logs", "r/lost", "--timestamps", "--tail", "2")) {
		at, _ := time.Parse(time.RFC3339, strings.Fields(line)[0])
		times = append(times, at)
	}
	if len(times) != 2 || times[0].Before(began) || !times[1].After(times[0]) || times[1].After(time.Now()) {
		t.Errorf("lines that were printed since %v have the times %v", began, times)
	}
	if got := f.CLI("job", "logs", "r/long", "--grep", "("); got.Code != 2 || !strings.Contains(got.Stderr, "missing closing )") {
		t.Errorf("a bad pattern: %+v", got)
	}
	if _, err := f.api.Log(t.Context(), "r", "long", client.LogQuery{Grep: "("}); client.Code(err) != spec.CodeInvalid {
		t.Errorf("a bad pattern in the API: %v", err)
	}
}

func TestWorkerLogsAreStoredByADrainOrTheNextProcess(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, Format1: true, WorkerArgs: []string{"--max-log-bytes", "64KiB", "--drain-timeout", "0s"}})
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	w1, server := f.Workers[0], f.Servers[0]
	f.submit("old", `jobs: [{id: ended, command: echo ended}, {id: spans, depends_on: ended, command: "echo before; note before; hold upgraded; echo after"}]`)
	testcluster.Until(t, "the job to print", func() bool { return len(f.noted("before")) > 0 })
	f.MustCLI("cluster", "upgrade")
	f.release("upgraded")
	f.awaitRun("old", spec.RunCompleted)

	// No server hears of this line from the process that read it.
	f.submit("cut", `jobs: [{id: orphan, on_lost: fail, command: "note began; hold down; echo alone; hold never"}]`)
	testcluster.Until(t, "the job to begin", func() bool { return len(f.noted("began")) > 0 })
	server.Kill()
	f.release("down")
	testcluster.Until(t, "the log to enter the worker's journal, as it does with its first output", func() bool {
		journal, _ := os.ReadFile(filepath.Join(w1.DataDir, "attempt-logs.unstored"))
		return strings.Contains(string(journal), "orphan")
	})
	w1.Kill()
	server.Start()
	w1.Start()
	w1.WaitReady()

	f.submit("new", fmt.Sprintf(`jobs:
- {id: over, command: seq 100000}
- {id: web, type: service, port: %d, env: {PIPELINE_SERVICE: one}, command: [sh, -c, 'echo up; exec "$0"', %q]}`, f.FreePort(), self))
	f.awaitRun("new", spec.RunCompleted)
	over := f.CLI("job", "logs", "new/over", "--timestamps")
	if code := w1.Terminate(); code != 0 || strings.Contains(w1.Log(), "did not take all logs") {
		t.Errorf("the drain ended with %d", code)
	}
	w1.Wipe()
	f.wantLog("old/ended", "", false)
	f.wantLog("old/spans", "before\nafter\n", true)
	f.wantLog("cut/orphan", "alone\n", false)
	f.wantLog("new/over", "bytes dropped here", false)
	if got := f.CLI("job", "logs", "new/over", "--timestamps"); got != over || !strings.Contains(got.Stderr, "is incomplete") {
		t.Errorf("the store gives %d bytes and the note %q, where the worker gave %d", len(got.Stdout), got.Stderr, len(over.Stdout))
	}
	if got := f.MustCLI("service", "logs", "web", "--timestamps", "--grep", "u."); !regexp.MustCompile(`^\S+Z up$`).MatchString(got) {
		t.Errorf("the service's log is %q", got)
	}
	f.MustCLI("service", "stop", "web")
	f.wantLog("new/web", "up\n", true)
}

func TestWorkerLogsWaitForAFullStoreAndGoWithTheirRun(t *testing.T) {
	f := newFleet(t, testcluster.Options{Workers: 1, ServerArgs: []string{"--collect-every", "500ms"}, WorkerArgs: []string{"--drain-timeout", "0s"}})
	w1, server := f.Workers[0], f.Servers[0]
	roomy := slices.Clone(server.Args)
	server.Args = append(server.Args, "--disk-reserve", "1000000GiB")
	f.StartAll()
	f.submit("r", `jobs: [{id: a, command: echo hello}]`)
	f.awaitRun("r", spec.RunCompleted)
	w1.WaitLog("cannot store logs")
	f.wantLog("r/a", "hello\n", true)
	testcluster.Until(t, "the metric to rise", func() bool { return f.leaderMetric("titan_log_unstored_bytes") > 0 })
	if code := w1.Terminate(); code != 0 || !strings.Contains(w1.Log(), "did not take all logs") {
		t.Errorf("the drain ended with %d, and should have warned", code)
	}
	f.wantLog("r/a", "", false)

	server.Args = roomy
	server.Restart()
	w1.Start()
	w1.WaitReady()
	w1.Terminate()
	w1.Wipe()
	f.wantLog("r/a", "hello\n", true)

	packs := func() []string {
		files, _ := filepath.Glob(filepath.Join(server.DataDir, disk.FolderName, "??", "*"))
		return files
	}
	if len(packs()) == 0 {
		t.Fatal("the server has no pack")
	}
	f.MustCLI("run", "delete", "r")
	testcluster.Until(t, "the pack to be collected", func() bool { return len(packs()) == 0 })
}
