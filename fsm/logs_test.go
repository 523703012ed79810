package fsm

import (
	"testing"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

func TestTheLogOfAReplicaIsFoundWhileARetryReplacesIt(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s := New()
	d := s.Draft(1, time.Unix(1, 0), 0)
	write := func(op Op) {
		t.Helper()
		_, err := d.Write(Request{Tenant: spec.DefaultTenant, Op: op})
		must(err)
	}
	d.Do(&Upgrade{Format: Format})
	d.Do(NewTestWorker("w"))
	workflow, _, err := spec.ParseWorkflow("web.yaml", []byte(`
jobs:
  - {id: web, type: service, port: 8080, command: serve}
  - {id: use, depends_on: web, command: fetch}
`))
	must(err)
	submit, err := NewSubmit("r", workflow, nil, "")
	must(err)
	write(submit)
	const run, hidden, fence = 1, 2, 1
	d.Do(&Assign{Job: record.NewJobKey(hidden, 0), Worker: "w"})
	d.Do(&MarkReady{Fence: fence})
	if !d.StoreLogs(blob.Ref{Owner: s.NewUpload(1), Size: 1}, []record.Log{{Run: hidden, Fence: fence, End: 5}}) {
		t.Fatal("the pack was refused")
	}
	check := func(when string) {
		t.Helper()
		r := s.RunAt(run)
		if spans := s.JobLogSpans(r, s.JobByID(r, "web"), fence); len(spans) != 1 || spans[0].End != 5 {
			t.Errorf("%s, the log has the spans %v", when, spans)
		}
	}
	check("while the replica runs")
	write(&Retry{Run: "r", Job: "web", Force: true})
	check("while it is being stopped")
	d.Do(&Finish{Fence: fence, Outcome: spec.OutcomeCancelled})
	if s.RunAt(hidden) != nil {
		t.Fatal("the hidden run has outlived its replica")
	}
	check("once it has stopped")
}
