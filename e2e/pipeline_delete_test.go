package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestPipelineAFullStateRefusesRunsUntilOneEnds(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{ServerArgs: []string{"--max-state-bytes", "150KiB"}})
	api := p.raw(p.Servers[0])
	large := "{env: {BIG: " + strings.Repeat("x", 100<<10) + "}, jobs: [{id: a, type: gate}]}"
	p.submit("first", large)
	api.do("POST /v1/runs", large, "Content-Type", "application/yaml").want(429, "--max-state-bytes")
	api.do("DELETE /v1/runs/first", "").want(409, "has not ended")

	p.MustCLI("run", "cancel", "first")
	before := len(p.backedUpState())
	if out := p.CLI("run", "delete", "first"); out.Code != 0 || !strings.Contains(out.Stdout+out.Stderr, "deleted run first") {
		t.Errorf("run delete gave %+v", out)
	}
	if after := len(p.backedUpState()); after > before-100<<10 {
		t.Errorf("the state went from %d to %d bytes", before, after)
	}
	api.do("DELETE /v1/runs/first", "").want(404)

	// A repeat of a delete gets its first answer, and spares the next run of that id.
	for range 2 {
		p.submit("first", large)
		p.MustCLI("run", "cancel", "first")
		api.do("DELETE /v1/runs/first", "", "Idempotency-Key", "once").want(204)
	}
	api.do("GET /v1/runs/first", "").want(200)
}

func TestPipelineRunStatusNamesWhoStoppedOrPassedEachJob(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{})
	api := p.raw(p.Servers[0])
	p.submit("r", `jobs: [{id: a, type: gate}, {id: b, type: gate}, {id: c, type: gate}, {id: fan, each: {range: 2}, command: "true"}]`)
	for path, user := range map[string]string{"a/approve": "ann", "b/reject": "bob", "c/cancel": "cat", "fan/cancel": "dan"} {
		api.do("POST /v1/runs/r/jobs/"+path, "", "Titan-User", user).want(200)
	}
	p.awaitRun("r", spec.RunFailed)
	status := p.CLI("run", "status", "r").Stdout
	for _, row := range []string{"a .*approved by ann", "b .*rejected by bob", "c .*cancelled .*by cat", "fan .*cancelled .*by dan"} {
		if !regexp.MustCompile("(?m)^" + row).MatchString(status) {
			t.Errorf("no row %q in\n%s", row, status)
		}
	}
}
