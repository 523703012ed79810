package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// pipeline is a cluster whose jobs can talk to the test. They find two commands
// on their PATH: `note TEXT` adds a line to a ledger that Titan knows nothing
// of, and `hold NAME` notes that it holds and blocks until the test releases it.
type pipeline struct {
	*testcluster.Cluster
	t   *testing.T
	sdk *client.Client
	dir string
}

func startPipeline(t *testing.T, o testcluster.Options) *pipeline {
	t.Helper()
	dir := t.TempDir()
	for name, script := range map[string]string{
		"note": fmt.Sprintf("#!/bin/sh\necho \"$*\" >> '%s/ledger'\n", dir),
		"hold": fmt.Sprintf("#!/bin/sh\nnote \"hold $1\"\nuntil [ -e '%s/release-'\"$1\" ]; do sleep 0.1; done\n", dir),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	path := []string{dir, filepath.Dir(testcluster.Binary(t)), os.Getenv("PATH")}
	o.Env = append(o.Env, "PATH="+strings.Join(path, string(os.PathListSeparator)))
	c := testcluster.Start(t, o)
	return &pipeline{Cluster: c, t: t, sdk: c.Client(), dir: dir}
}

// submit runs a workflow file and returns without waiting.
func (p *pipeline) submit(run, workflow string) {
	p.t.Helper()
	p.MustCLI("job", "submit", p.WriteFile(run+".yaml", workflow), "--id", run)
}

// failOver kills the leader, waits for the next, and brings the old one back.
func (p *pipeline) failOver() {
	p.t.Helper()
	old := p.KillLeader()
	p.Leader()
	old.Start()
	old.WaitReady()
}

func (p *pipeline) ledger() []string {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.dir, "ledger"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		p.t.Fatal(err)
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// noted returns the rest of each ledger line that starts with prefix.
func (p *pipeline) noted(prefix string) (rests []string) {
	p.t.Helper()
	for _, line := range p.ledger() {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}

func (p *pipeline) awaitNote(line string) {
	p.t.Helper()
	testcluster.Until(p.t, "a job to note "+line, func() bool { return slices.Contains(p.ledger(), line) })
}

func (p *pipeline) wantNoted(prefix string, want ...string) {
	p.t.Helper()
	if got := p.noted(prefix); !slices.Equal(got, want) {
		p.t.Errorf("jobs noted %q after %q, want %q", got, prefix, want)
	}
}

func (p *pipeline) release(name string) {
	p.t.Helper()
	if err := os.WriteFile(filepath.Join(p.dir, "release-"+name), nil, 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p *pipeline) job(run, job string) spec.JobStatus {
	p.t.Helper()
	status, err := p.sdk.Job(p.t.Context(), run, job)
	if err != nil {
		p.t.Fatal(err)
	}
	return status
}

func (p *pipeline) awaitJob(run, job string, want spec.JobState) (status spec.JobStatus) {
	p.t.Helper()
	testcluster.Eventually(p.t, fmt.Sprintf("%s/%s to be %s", run, job, want), func() (err error) {
		if status, err = p.sdk.Job(p.t.Context(), run, job); err != nil || status.State == want {
			return err
		}
		if status.State.Ended() {
			p.t.Fatalf("%s/%s ended %s, want %s: %+v", run, job, status.State, want, status)
		}
		return fmt.Errorf("it is %s: %s", status.State, status.Reason)
	})
	return status
}

func (p *pipeline) awaitRun(run string, want spec.RunState) spec.RunStatus {
	p.t.Helper()
	p.CLI("run", "wait", run)
	status, err := p.sdk.Run(p.t.Context(), run)
	if err != nil {
		p.t.Fatal(err)
	}
	if status.State != want {
		failed, _ := p.sdk.Jobs(p.t.Context(), client.JobFilter{Run: run, State: spec.JobFailed}, client.Paging{Limit: 3})
		p.t.Fatalf("run %s is %s (%s), want %s; failed jobs: %+v", run, status.State, status.Reason, want, failed.Items)
	}
	return status
}

// wantRefusal runs a command that must exit with code and say each of words.
func (p *pipeline) wantRefusal(code int, args []string, words ...string) {
	p.t.Helper()
	result := p.CLI(args...)
	if result.Code != code || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(result.Stderr, word) }) {
		p.t.Errorf("titan %q exited %d and said %q, want %d and %q", args, result.Code, result.Stderr, code, words)
	}
}

// wantReason checks that a job's status explains itself with word.
func (p *pipeline) wantReason(job spec.JobStatus, word string) {
	p.t.Helper()
	said := job.Reason
	for _, attempt := range job.Attempts {
		said += "\n" + attempt.Error
	}
	if !strings.Contains(said, word) {
		p.t.Errorf("%s/%s is %s because %q, want mention of %q", job.Run, job.ID, job.State, said, word)
	}
}
