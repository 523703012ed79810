package e2e

import (
	"bufio"
	"fmt"
	"slices"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestAPIWithoutAMajoritySaysSoAndStillReadsStale(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3})
	p.MustCLI("kv", "put", "k", "old")
	p.WaitConverged()
	followers := p.Followers()
	api := p.raw(p.Leader())
	for _, follower := range followers {
		follower.Pause()
	}
	// These may reach a leader that has yet to notice.
	api.try("GET /v1/runs/absent?wait=1m", "").want(503)
	api.try("PUT /v1/kv/other", `{"value": "new"}`).want(503)
	testcluster.Until(t, "the server to be unready", func() bool { return api.try("GET /readyz", "").status == 503 })
	api.try("PUT /v1/kv/k", `{"value": "new"}`).want(503, "no majority")
	api.try("GET /v1/kv/k", "").want(503, "no majority")
	api.try("GET /v1/kv/k?stale=true", "").want(200, `"old"`)
	api.try("GET /v1/cluster", "").want(200, `"leader":""`)
	api.try("GET /v1/whoami", "").want(200)
	api.try("GET /healthz", "").want(200)
}

func TestAPIWaitEndsWhenTheLeaderFreezes(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3})
	followers := p.Followers()
	leader := p.Servers[slices.IndexFunc(p.Servers, func(n *testcluster.Node) bool { return !slices.Contains(followers, n) })]
	api := p.raw(followers[0])
	api.do("POST /v1/runs", gateSubmission, "Idempotency-Key", "gate").want(200, `"id":"gate"`)
	var run spec.RunStatus
	api.do("GET /v1/runs/gate?wait=50ms", "").want(200, `"state":"running"`).into(&run)

	stream, err := api.open("GET /v1/events", "")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	awaitEvent := func() {
		t.Helper()
		for lines.Scan() {
			if lines.Text() == "event: changed" {
				return
			}
		}
		t.Fatalf("the stream ended: %v", lines.Err())
	}
	awaitEvent()

	// A frozen leader closes no connection and gives no answer. The wait is longer
	// than the caller waits, so only the forwarding server can end it.
	// The third server is frozen too, lest a new leader be there before the request.
	followers[1].Pause()
	leader.Pause()
	api.try("GET /v1/runs/gate?wait=5m", "").want(503)
	awaitEvent()
	followers[1].Resume()

	waits := make(chan rawAnswer, 2)
	p.Leader()
	for _, query := range []string{"", fmt.Sprint("&after=", run.Revision)} {
		go func() {
			answer := rawAnswer{status: 503}
			for answer.status == 503 {
				answer = api.try("GET /v1/runs/gate?wait=5m"+query, "")
			}
			waits <- answer
		}()
	}
	api.do("POST /v1/runs/gate/approve", "", "Idempotency-Key", "yes").want(200, `"state":"completed"`)
	(<-waits).want(200, `"state":"completed"`)
	(<-waits).want(200, `"state":"completed"`)
	awaitEvent()
}

func TestAPILogComesInChunksAndThenFromTheTailInFormat1(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1, Format1: true})
	api := p.raw(p.Servers[0])
	p.submit("log", `
jobs:
  - {id: ask, type: gate}
  - {id: talk, depends_on: ask, command: "echo '<b>one'; hold talk; echo two; exit 3"}
`)
	read := func(query, want, headers string) {
		t.Helper()
		a := api.do("GET /v1/runs/log/jobs/talk/log?"+query, "").want(200)
		got := fmt.Sprint(a.header["Titan-Attempt"], a.header["Titan-Next-Offset"], a.header["Titan-Done"], a.header["Titan-Partial"])
		if a.body != want || got != headers || a.header.Get("Content-Type") != "text/plain; charset=utf-8" {
			t.Errorf("%s gave %q with %s, want %q with %s", query, a.body, a.header, want, headers)
		}
	}
	read("wait=10ms", "", "[0] [0] [false] []")
	p.MustCLI("job", "approve", "log/ask")
	read("wait=30s", "<b>one\n", "[1] [7] [false] []")
	p.release("talk")
	p.awaitRun("log", spec.RunFailed)
	read("offset=7", "two\n", "[1] [11] [true] []")
	api.do("GET /v1/runs/log/jobs/talk/log?attempt=2", "").want(404, "attempt 2")

	p.Workers[0].Terminate()
	read("", "<b>one\ntwo\n", "[1] [11] [true] [true]")
	read("tail=1", "two\n", "[1] [11] [true] [true]")
}

// A reader wakes when the assignment commits, which is before the worker has it.
func TestAPILogReaderDoesNotOvertakeTheAssignment(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1})
	api := p.raw(p.Servers[0])
	const readers = 8
	for round := range 15 {
		run := fmt.Sprint("overtake-", round)
		api.do("POST /v1/runs", "jobs: [{id: talk, delay: 0.02, command: [echo, hello]}]", "Content-Type", "application/yaml", "Idempotency-Key", run).want(200)
		answers := make(chan rawAnswer, readers)
		for range readers {
			go func() { answers <- api.try("GET /v1/runs/"+run+"/jobs/talk/log?wait=30s", "") }()
		}
		for range readers {
			(<-answers).want(200, "hello")
		}
	}
}
