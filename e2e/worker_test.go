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

// fleet is a cluster whose jobs keep their own record of what ran.
type fleet struct {
	*testcluster.Cluster
	t   *testing.T
	api *client.Client
	// notes is the folder that jobs know as $NOTES.
	notes string
}

// Jobs find these two commands in their PATH. note appends a line to the ledger,
// and hold returns once the test has called release with the same name.
var fleetTools = map[string]string{
	"note": `echo "$*" >>"$NOTES/ledger"`,
	"hold": `until test -e "$NOTES/$1"; do sleep 0.05; done`,
}

func startFleet(t *testing.T, o testcluster.Options) *fleet {
	f := newFleet(t, o)
	f.StartAll()
	return f
}

func newFleet(t *testing.T, o testcluster.Options) *fleet {
	t.Parallel()
	notes := t.TempDir()
	o.Env = append(o.Env, "NOTES="+notes, "PATH="+notes+":"+os.Getenv("PATH"))
	for name, script := range fleetTools {
		if err := os.WriteFile(filepath.Join(notes, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	c := testcluster.New(t, o)
	return &fleet{Cluster: c, t: t, api: c.Client(), notes: notes}
}

func (f *fleet) submit(run, workflow string) {
	f.t.Helper()
	if _, err := f.api.Submit(f.t.Context(), spec.Submission{ID: run, Source: workflow}); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) cancel(run string) {
	f.t.Helper()
	if _, err := f.api.Cancel(f.t.Context(), run, ""); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) release(name string) {
	if err := os.WriteFile(filepath.Join(f.notes, name), nil, 0o644); err != nil {
		f.t.Fatal(err)
	}
}

// noted returns the rest of each line of the ledger that begins with word.
func (f *fleet) noted(word string) (rests []string) {
	ledger, _ := os.ReadFile(filepath.Join(f.notes, "ledger")) // absent until a job notes something
	for line := range strings.Lines(string(ledger)) {
		if rest, found := strings.CutPrefix(strings.TrimSpace(line)+" ", word+" "); found {
			rests = append(rests, strings.TrimSpace(rest))
		}
	}
	return rests
}

func (f *fleet) awaitNoted(word string, count int) []string {
	f.t.Helper()
	testcluster.Until(f.t, fmt.Sprintf("%d lines of %q", count, word), func() bool { return len(f.noted(word)) >= count })
	return f.noted(word)
}

func (f *fleet) wantNoted(word string, count int) {
	f.t.Helper()
	if got := f.noted(word); len(got) != count {
		f.t.Errorf("%q was noted %d times, want %d: %.20q", word, len(got), count, got)
	}
}

// awaitJob waits for a history such as "completed: lost completed", which is the
// state of a job and the outcome of each of its attempts.
func (f *fleet) awaitJob(run, job, want string) (status spec.JobStatus) {
	f.t.Helper()
	testcluster.Eventually(f.t, run+"/"+job+" to be "+want, func() (err error) {
		if status, err = f.api.Job(f.t.Context(), run, job); err != nil {
			return err
		}
		got := string(status.State) + ":"
		for _, attempt := range status.Attempts {
			got += " " + string(attempt.Outcome)
		}
		if strings.TrimSpace(got) != want {
			return fmt.Errorf("it is %q: %s", got, status.Reason)
		}
		return nil
	})
	return status
}

func (f *fleet) awaitRun(run string, want spec.RunState) {
	f.t.Helper()
	var status spec.RunStatus
	testcluster.Eventually(f.t, run+" to end", func() (err error) {
		if status, err = f.api.Run(f.t.Context(), run); err == nil && !status.State.Ended() {
			err = fmt.Errorf("its jobs are %v", status.Counts)
		}
		return err
	})
	if status.State != want {
		f.t.Fatalf("%s is %s, want %s: %s %v", run, status.State, want, status.Reason, status.Counts)
	}
}

// settle runs one job on a worker. Whatever was due to start there before it has
// then had its turn, which makes it safe to check that nothing did.
func (f *fleet) settle(worker string) {
	f.t.Helper()
	run := client.NewRunID()
	f.submit(run, `jobs: [{id: last, command: "true", priority: 0, requirement: "host:`+worker+`"}]`)
	f.awaitRun(run, spec.RunCompleted)
}
