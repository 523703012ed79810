//go:build release

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// greetingOption is all that it takes to add the job option greeting, which sets the
// variable GREETING. Each text goes after the one line of its package that holds the
// anchor. If the option comes to need a fourth, remove that need instead.
var greetingOption = []struct{ pkg, anchor, text string }{
	{"spec", "type JobOptions struct {", "Greeting string `json:\"greeting,omitempty\" doc:\"The value of GREETING.\"`"},
	{"execution", "type Options struct {", "Greeting string `msgpack:\"greeting,omitempty\" format:\"2\" capability:\"says-hello\"`"},
	{"worker/driver/process", "c.env = d.inherited.with(", `if task.Greeting != "" { c.env = append(c.env, "GREETING="+task.Greeting) }`},
}

// buildWithGreeting builds titan with greetingOption laid over its source.
func buildWithGreeting(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := filepath.Abs("..")
	must(err)
	dir, replaced := t.TempDir(), map[string]string{}
	for i, insertion := range greetingOption {
		files, err := filepath.Glob(filepath.Join(root, insertion.pkg, "*.go"))
		must(err)
		found := 0
		for _, file := range files {
			source, err := os.ReadFile(file)
			must(err)
			before, after, holds := strings.Cut(string(source), insertion.anchor)
			if !holds {
				continue
			}
			found += 1 + strings.Count(after, insertion.anchor)
			changed := before + insertion.anchor + strings.Replace(after, "\n", "\n"+insertion.text+"\n", 1)
			replaced[file] = filepath.Join(dir, fmt.Sprint(i, ".go"))
			must(os.WriteFile(replaced[file], []byte(changed), 0o644))
		}
		if found != 1 {
			t.Fatalf("%s has %q %d times, not once", insertion.pkg, insertion.anchor, found)
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replaced})
	must(err)
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "titan")
	must(os.WriteFile(overlayFile, overlay, 0o644))
	if out, err := exec.Command("go", "build", "-overlay", overlayFile, "-ldflags=-w", "-o", binary, "../cmd/titan").CombinedOutput(); err != nil {
		t.Fatalf("build titan with the option: %v\n%s", err, out)
	}
	return binary
}

// The binary under test lacks the option, and so stands for the release before it.
func TestANewJobOptionNeedsThreeInsertions(t *testing.T) {
	newer := buildWithGreeting(t)
	f := newFleet(t, testcluster.Options{Format1: true, Workers: 1})
	server, older := f.Servers[0], f.Workers[0]
	// This one has the option from before the upgrade, and takes only jobs that ask for it by tag.
	early := f.NewWorker("--tags", "early", "--exclusive")
	server.Binary, early.Binary = newer, newer
	f.StartAll()

	cli := func(args ...string) testcluster.Result {
		t.Helper()
		command := f.Command(args...)
		command.Path = newer
		return f.Run(command)
	}
	mustCLI := func(args ...string) string {
		t.Helper()
		result := cli(args...)
		if result.Code != 0 {
			t.Fatalf("titan %v got %+v", args, result)
		}
		return strings.TrimSpace(result.Stdout)
	}
	wantGreeting := func(run, job, greeting string, worker *testcluster.Node) {
		t.Helper()
		f.awaitJob(run, job, "completed: completed")
		if got, want := mustCLI("job", "logs", run+"/"+job), "["+greeting+"] "+worker.Name; got != want {
			t.Errorf("%s/%s printed %q, want %q", run, job, got, want)
		}
	}
	const command = `command: 'echo "[$GREETING] $TITAN_WORKER"'`
	plain := f.WriteFile("plain.yaml", `jobs: [{id: plain, `+command+`}]`)
	inJob := f.WriteFile("job.yaml", `{name: job, jobs: [{id: own, greeting: hello, `+command+`}, {id: plain, `+command+`}]}`)
	inDefaults := f.WriteFile("defaults.yaml", `{name: defaults, defaults: {greeting: hi, requirement: early}, jobs: [
  {id: inherits, `+command+`}, {id: overrides, greeting: howdy, `+command+`}]}`)

	if !strings.Contains(mustCLI("job", "schema"), "The value of GREETING.") {
		t.Error("the schema lacks the option")
	}

	// In format 1 it is refused, by whichever way it would be stored.
	uses := [][]string{
		{"job", "submit", inJob, "--id", "job"},
		{"job", "submit", inDefaults, "--id", "defaults"},
		{"workflow", "apply", inJob},
		{"workflow", "apply", inDefaults},
	}
	for _, args := range uses {
		if result := cli(args...); result.Code == 0 || !strings.Contains(result.Stderr, "titan cluster upgrade") {
			t.Errorf("in format 1, titan %v got %+v", args, result)
		}
	}
	mustCLI("job", "submit", plain, "--id", "before")
	wantGreeting("before", "plain", "", older)

	mustCLI("cluster", "upgrade")
	for _, args := range uses {
		mustCLI(args...)
	}
	wantGreeting("defaults", "inherits", "hi", early)
	wantGreeting("defaults", "overrides", "howdy", early)
	mustCLI("workflow", "start", "defaults", "--id", "stored")
	wantGreeting("stored", "inherits", "hi", early)

	// The older worker takes all but the job that it would not understand, under a new leader too.
	wantWaiting := func(other string) {
		t.Helper()
		mustCLI("job", "submit", plain, "--id", other)
		wantGreeting(other, "plain", "", older)
		status, err := f.api.Job(t.Context(), "job", "own")
		if err != nil || status.State != spec.JobQueued || len(status.Attempts) > 0 || !strings.Contains(status.Reason, "says-hello") {
			t.Fatalf("with no worker that has the option, the job is %+v, %v", status, err)
		}
	}
	wantGreeting("job", "plain", "", older)
	wantWaiting("after")
	server.Restart()
	f.WaitHealthy()
	wantWaiting("restarted")

	late := f.NewWorker()
	late.Binary = newer
	late.Start()
	wantGreeting("job", "own", "hello", late)
}
