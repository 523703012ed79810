package e2e

import (
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestCachedJobsOutliveTheLeaderAndTheirSource(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true})
	setSecret := func(value string) {
		command := p.Command("secret", "set", "key")
		command.Stdin = strings.NewReader(value)
		if result := p.Run(command); result.Code != 0 {
			t.Fatalf("secret set: %+v", result)
		}
	}
	setSecret("opensesame")
	file := p.WriteFile("flow.yaml", `
name: flow
params: {DAY: monday}
jobs:
  - id: make
    command: note make; echo making; echo rows >raw.csv; echo "key=$KEY" >>"$TITAN_OUTPUT"
    secrets: {KEY: key}
    artifacts: [raw.csv]
    cache: true
  - {id: count, command: note count, depends_on: make, inputs: {RAW: make/raw.csv}, cache: {ttl: 1d}}
  - {id: use, command: 'note use $(cat "$RAW") "$KEY"', depends_on: count, inputs: {RAW: make/raw.csv, KEY: make.key}}
`)
	p.MustCLI("workflow", "apply", file)
	seen := 0
	ran := func(want string, args ...string) {
		t.Helper()
		p.MustCLI(append(args, "--wait")...)
		ledger := p.ledger()
		if got := strings.Join(ledger[seen:], ", "); got != want {
			t.Fatalf("titan %v ran %q, want %q", args, got, want)
		}
		seen = len(ledger)
	}
	const use, all = "use rows opensesame", "make, count, use rows opensesame"

	ran(all, "job", "submit", file, "--id", "first")
	p.failOver()
	ran(use, "workflow", "start", "flow", "--id", "second")
	if hit := p.job("second", "make"); hit.CachedFrom != "first/make" || len(hit.Attempts) > 0 || hit.Outputs["key"] != "***" {
		t.Errorf("the hit is %+v", hit)
	}
	for _, args := range [][]string{{"job", "logs", "second/make"}, {"job", "logs", "second"}, {"job", "status", "second/make"}, {"job", "list", "--run", "second"}} {
		if result := p.CLI(args...); result.Code != 0 || !strings.Contains(result.Stdout+result.Stderr, "first/make") {
			t.Errorf("titan %v does not name the source: %+v", args, result)
		}
	}
	if metrics := p.raw(p.Leader()).do("GET /metrics", "").body; !strings.Contains(metrics, "\ntitan_cache_hits_total 2\n") {
		t.Error("the leader does not count two hits")
	}

	p.MustCLI("run", "delete", "first")
	p.Workers[0].Wipe()
	p.AddWorker()
	ran(use, "job", "retry", "second/use")
	ran(all, "workflow", "start", "flow", "--id", "third")
	ran(all, "workflow", "start", "flow", "--no-cache")
	ran(all, "job", "submit", file, "--no-cache")
	ran(all, "job", "submit", file, "--param", "DAY=friday")
	// The file is the same again, though another attempt has stored it.
	ran("make, "+use, "job", "retry", "second/make")
	ran(all, "job", "retry", "second/make", "--no-cache")
	setSecret("changed")
	ran("make, use rows changed", "workflow", "start", "flow")

	// A job that is queued behind its like takes that one's result.
	one := []string{"job", "submit", "--cache", "--concurrency", "k", "--id"}
	p.MustCLI(append(one, "a", "--", "hold", "one")...)
	p.awaitNote("hold one")
	p.MustCLI(append(one, "b", "--", "hold", "one")...)
	p.release("one")
	p.awaitRun("b", spec.RunCompleted)
	if from := p.job("b", "main").CachedFrom; from != "a/main" {
		t.Errorf("the second of two equal jobs is cached from %q", from)
	}
}
