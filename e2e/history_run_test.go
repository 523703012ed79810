package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// richWorkflow uses all that a run can leave behind. Its last job fails until "mended" is released.
const richWorkflow = `
name: rich
params: {DAY: monday}
jobs:
  - id: list
    command: |
      echo 'items=["a","b"]' >>"$TITAN_OUTPUT"; echo "key=$KEY" >>"$TITAN_OUTPUT"; echo listed
    secrets: {KEY: key}
  - {id: item, depends_on: list, each: list.items, command: echo $TITAN_ITEM | tee out, artifacts: out}
  - {id: make, command: note made; printf rows >out, artifacts: out, cache: true}
  - {id: large, command: head -c 150000 /dev/urandom | od}
  - {id: flaky, command: echo try $TITAN_ATTEMPT; test $TITAN_ATTEMPT = 2, retries: 1, backoff: 10ms}
  - SERVICE
  - {id: gate, type: gate, depends_on: [item, make, large, flaky, web]}
  - {id: use, file: use.sh, depends_on: [gate, list, make], inputs: {IN: make/out, KEY: list.key}}`

// readsOf returns a path for every route that reads a run, and for each of its jobs.
func (f *fleet) readsOf(run string) (paths []string) {
	status, err := f.api.RunWithJobs(f.t.Context(), run)
	f.check(err)
	for route := range routeAccess {
		path, reads := strings.CutPrefix(route, "GET ")
		if !reads || !strings.Contains(path, "{run}") {
			continue
		}
		for _, job := range status.Jobs {
			own := strings.NewReplacer("{run}", run, "{job}", job.ID).Replace(path)
			switch {
			case !strings.HasSuffix(path, "/content"):
				paths = append(paths, own)
			case job.Artifacts != nil && len(job.Attempts) > 0:
				paths = append(paths, own+"?path=out")
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func TestHistoryAnArchivedRunIsAsIfItHadNeverLeftMemory(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, Slots: 8, ServerArgs: slices.Concat(collectSoon, longWorkerTimeout)})
	api := f.raw(f.Servers[0])
	f.check(f.api.PutSecret(t.Context(), "key", "opensesame"))
	f.WriteFile("rich/use.sh", `echo using; test -e "$NOTES/mended" && note used $(cat "$IN") "$KEY"`)
	f.MustCLI("workflow", "apply", f.WriteFile("rich/flow.yaml", strings.Replace(richWorkflow, "SERVICE", f.serviceJob("echo serving"), 1)))
	first := spec.Start{Workflow: "rich", ID: "first", CorrelationID: "order-1", Labels: map[string]string{"team": "data"}}
	f.start(first)
	f.awaitJob("first", "gate", "approval:")
	api.do("POST /v1/runs/first/jobs/gate/approve", `{"comment": "looks right"}`, "Titan-User", "ann").want(200)
	f.awaitRun("first", spec.RunFailed)
	f.check(f.api.StopService(t.Context(), "rich.web"))
	testcluster.Until(t, "the service's log to end", func() bool {
		return api.do("GET /v1/runs/first/jobs/web/log", "").header.Get("Titan-Done") == "true"
	})
	f.submit("plain", oneGate)
	f.cancel("plain")

	api.do("GET /v1/runs/first/jobs/list", "").want(200, `"key":"***"`)
	wantSameRun := f.recordAnswers(append(f.readsOf("first"),
		"/v1/runs/first?wait=1m", "/v1/runs/first?jobs=2", "/v1/runs/first/jobs?group=item", "/v1/runs/first/jobs?folded=true",
		"/v1/runs/first/jobs/flaky/log?attempt=1", "/v1/runs/first/jobs/large/log?tail=3", "/v1/runs/first/jobs/list/log?timestamps=true",
		"/v1/runs", "/v1/runs?correlation_id=order-1", "/v1/jobs", "/v1/jobs?limit=3", "/v1/jobs?state=failed", "/v1/jobs?dead=true",
		"/v1/services", "/v1/workflows/rich/stats?"+always, "/v1/audit?run=first")...)
	wantSameSummary := f.recordAnswers("/v1/summary")
	large := f.MustCLI("job", "logs", "first/large")

	// What a write does to an ended run in memory, it must do to an archived one.
	writes := func() (answers []string) {
		for _, write := range [][2]string{
			{"POST /v1/starts", `{"workflow": "rich", "id": "first", "correlation_id": "order-1", "labels": {"team": "data"}}`},
			{"POST /v1/starts", `{"workflow": "rich", "id": "first", "params": {"DAY": "friday"}}`},
			{"POST /v1/runs", `{"id": "plain", "source": "` + oneGate + `"}`},
			{"POST /v1/runs", `{"id": "plain", "source": "jobs: [{id: other, type: gate}]"}`},
			{"POST /v1/runs/plain/jobs", `{"source": "jobs: [{id: other, type: gate}]"}`},
			{"POST /v1/runs/plain/cancel"}, {"POST /v1/runs/plain/approve"},
			{"POST /v1/runs/first/jobs/make/cancel"}, {"POST /v1/runs/first/jobs/gate/approve"}, {"POST /v1/runs/first/jobs/gate/reject"},
			{"POST /v1/runs/first/jobs/absent/retry"},
		} {
			answer := api.do(write[0], write[1])
			answers = append(answers, write[0]+" "+answer.body)
		}
		return answers
	}
	inMemory := writes()
	f.wantText(inMemory[0]+inMemory[1], `"created":false`, `"code":"conflict"`)

	f.restartWith(archiveSoon...)
	f.awaitArchived("runs", 2)
	wantSameRun("once it is archived")
	wantSameSummary("once it is archived")
	if archived := writes(); !slices.Equal(archived, inMemory) {
		t.Errorf("in memory, writes got\n%s\nand archived\n%s", inMemory, archived)
	}
	f.awaitArchived("runs", 2)

	// Only the archive is left to refer to its files, and nothing has them in a cache.
	f.check(f.api.DeleteWorkflow(t.Context(), "rich"))
	f.Workers[0].Terminate()
	f.Workers[0].Wipe()
	f.AddWorker()
	f.awaitCollection()
	f.restartWith()
	wantSameRun("after its worker has gone")
	if f.MustCLI("job", "logs", "first/large") != large {
		t.Error("the large log has changed")
	}

	f.release("mended")
	api.do("POST /v1/runs/first/retry", "").want(200, `"jobs":1`)
	f.awaitJob("first", "use", "completed: failed completed")
	f.wantNoted("used rows opensesame", 1)
	f.awaitArchived("runs", 2)
	f.awaitCollection()
	f.wantFound(client.RunSearch{RunFilter: client.RunFilter{State: spec.RunCompleted}}, "first")
	f.wantFound(client.RunSearch{RunFilter: client.RunFilter{State: spec.RunFailed}}, "")
	api.do("GET /v1/jobs?dead=true", "").want(200, `"items":[]`)
	api.do("GET /v1/summary", "").want(200, `"dead_letters":0`)
	api.do("GET /v1/runs/first/jobs/use/log?attempt=1", "").want(200, "using")
	api.do("GET /v1/runs/first/jobs/gate", "").want(200, `"by":"ann"`, "looks right")
	f.wantActions("first", "run.start", "job.approve", "run.retry")
	f.wantArtifact("first/make", "rows")
	f.MustCLI("store", "verify")

	// These need what no archived run holds: a secret, and a place among the services.
	for _, job := range []string{"list", "web"} {
		f.awaitArchived("runs", 2)
		api.do("POST /v1/runs/first/jobs/"+job+"/retry", "").want(200)
		f.awaitJob("first", "gate", "approval:")
		f.cancel("first")
	}
	f.awaitJob("first", "list", "completed: completed completed")
}

func TestHistoryKeepsWhatOthersStillUse(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: slices.Concat(archiveSoon, collectSoon)})
	api := f.raw(f.Servers[0])

	// A run whose service is live stays in memory, though a later one goes.
	f.submit("serving", "{name: shop, jobs: ["+f.serviceJob("echo one; hold more; echo two")+"]}")
	f.awaitRun("serving", spec.RunCompleted)
	const cached = `{name: flow, jobs: [
  {id: make, command: note made; printf rows >out; echo n=7 >>"$TITAN_OUTPUT", artifacts: out, cache: true},
  {id: use, depends_on: make, inputs: {IN: make/out, N: make.n}, command: note used $(cat "$IN") $N}]}`
	runCached := func(run, wantFrom string) {
		t.Helper()
		f.submit(run, cached)
		f.awaitRun(run, spec.RunCompleted)
		if job, err := f.api.Job(t.Context(), run, "make"); err != nil || job.CachedFrom != wantFrom {
			t.Errorf("%s/make is cached from %q, want %q: %v", run, job.CachedFrom, wantFrom, err)
		}
	}
	runCached("source", "")
	f.awaitArchived("runs", 1)
	f.release("more")
	testcluster.Until(t, "the service to print more", func() bool { return api.do("GET /v1/services/shop.web/log", "").body == "one\ntwo\n" })
	api.do("GET /v1/runs/serving/jobs/web/log", "").want(200, "one\ntwo\n")
	f.check(f.api.StopService(t.Context(), "shop.web"))
	f.awaitArchived("runs", 2)
	api.do("GET /v1/runs/serving/jobs/web/log", "").want(200, "one\ntwo\n")

	runCached("hit", "source/make")
	f.awaitArchived("runs", 3)
	f.check(f.api.DeleteRun(t.Context(), "source"))
	f.awaitCollection()
	f.wantArtifact("hit/make", "rows")
	runCached("miss", "")
	f.wantNoted("made", 2)
	f.wantNoted("used rows 7", 3)
}
