package view

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

func submitted(t *testing.T, ids ...string) *fsm.State {
	t.Helper()
	command, s := spec.Command{Shell: "true"}, fsm.New()
	w := &spec.Workflow{Jobs: []spec.Job{
		{ID: "j0", Command: command}, {ID: "j1", Command: command, DependsOn: []string{"j0"}}, {ID: "j2", Command: command, DependsOn: []string{"j1"}},
	}}
	d := s.Draft(1, time.Unix(1, 0), 0)
	for _, id := range ids {
		op, err := fsm.NewSubmit(id, w, nil, "")
		if err == nil {
			_, err = d.Write(fsm.Request{Tenant: spec.DefaultTenant, Op: op})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestPagesCoverEveryJobOnce(t *testing.T) {
	v := Of(submitted(t, "a", "b", "c"))
	var got []string
	for p := (Paging{Limit: 4}); ; {
		page, err := v.Jobs(spec.DefaultTenant, JobFilter{State: spec.JobWaiting}, p)
		if err != nil {
			t.Fatal(err)
		}
		for _, j := range page.Items {
			got = append(got, j.Run+"/"+j.ID)
		}
		if p.Cursor, p.Limit = page.Next, 1; p.Cursor == "" {
			break
		}
	}
	if want := "c/j1 c/j2 b/j1 b/j2 a/j1 a/j2"; strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
	if other, err := v.Jobs("other", JobFilter{}, Paging{}); err != nil || len(other.Items) != 0 {
		t.Fatalf("another tenant sees %d jobs: %v", len(other.Items), err)
	}
}

func TestAQueuedJobBlamesItsWorkersOnlyIfAllThatFitAreUnhealthy(t *testing.T) {
	s := submitted(t, "r")
	d := s.Draft(1, time.Unix(1, 0), 0)
	for _, w := range []record.Worker{{Name: "a"}, {Name: "b"}, {Name: "other", Tenant: "other"}} {
		d.Do(&fsm.AddWorker{Worker: w})
	}
	for unhealthy, want := range map[string]string{"": "free slot", "a": "free slot", "a other": "free slot", "a b": "unhealthy"} {
		v := View{State: s, Unhealthy: func(name string) bool { return slices.Contains(strings.Fields(unhealthy), name) }}
		if j, err := v.Job(spec.DefaultTenant, "r", "j0"); err != nil || !strings.Contains(j.Reason, want) {
			t.Errorf("with %q unhealthy, got %q, %v", unhealthy, j.Reason, err)
		}
	}
}
