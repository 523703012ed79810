package e2e

import (
	"slices"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestHistoryADeletedRunLeavesOnlyItsAuditRecords(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: slices.Concat(archiveSoon, collectSoon)})
	server := f.Servers[0]
	api := f.raw(server)
	f.apply("flow", `{params: {WORD: none}, jobs: [{id: make, command: hold end; printf "file of $TITAN_RUN" >out; echo "log of $TITAN_RUN"; false, artifacts: out}]}`)
	// They end together, so that their logs share a pack.
	for _, run := range []string{"before", "doomed", "after"} {
		f.start(spec.Start{Workflow: "flow", ID: run, Params: map[string]string{"WORD": "param of " + run}})
		f.awaitJob(run, "make", "running:")
	}
	f.release("end")
	f.awaitArchived("runs", 3)
	wantNeighbours := f.recordAnswers(slices.Concat(f.readsOf("before"), f.readsOf("after"))...)
	traces := []string{"file of doomed", "param of doomed", "log of doomed"}
	for _, trace := range traces {
		if len(f.blobsWith(server, trace)) == 0 {
			t.Fatalf("no stored file holds %q", trace)
		}
	}

	// Another tenant's run of that id is another run.
	api.do("DELETE /v1/runs/doomed?tenant=other", "").want(404)
	api.do("DELETE /v1/runs/doomed", "").want(204)
	api.do("DELETE /v1/runs/doomed", "").want(404)
	for _, path := range []string{"", "/explanation", "/jobs/make/log", "/artifacts"} {
		api.do("GET /v1/runs/doomed"+path, "").want(404)
	}
	f.wantFound(client.RunSearch{}, "after before")
	f.wantFound(client.RunSearch{Text: "doom"}, "")
	var dead spec.Page[spec.JobStatus]
	if api.do("GET /v1/jobs?dead=true", "").into(&dead); len(dead.Items) != 2 {
		t.Errorf("the dead letters are %+v", dead)
	}
	api.do("GET /v1/summary", "").want(200, `"dead_letters":2`, `"failed":2`)
	api.do("GET /v1/workflows/flow/stats", "").want(200, `"runs":2,"completed":0,"failed":2`)
	f.wantActions("doomed", "run.start", "run.delete")
	for _, trace := range traces {
		testcluster.Until(t, "the store to forget "+trace, func() bool { return len(f.blobsWith(server, trace)) == 0 })
	}
	wantNeighbours("after their segment was written again")

	api.do("POST /v1/runs", `{"id": "doomed", "source": "`+oneGate+`"}`).want(200, `"created":true`)
	f.cancel("doomed")
	f.awaitArchived("runs", 3)
	f.wantFound(client.RunSearch{}, "doomed after before")
	api.do("GET /v1/runs/doomed/jobs/make", "").want(404)

	// Retention reaches into the archive too, and spares the audit trail.
	f.restartWith("--keep-failed", "1ms")
	f.awaitArchived("runs", 1)
	f.wantFound(client.RunSearch{}, "doomed")
	api.do("GET /v1/workflows/flow/stats", "").want(200, `"runs":0`)
	f.wantActions("before", "run.start")
	testcluster.Until(t, "the pruned runs' files to go", func() bool { return len(f.blobsWith(server, " of after")) == 0 })
}
