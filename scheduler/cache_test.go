package scheduler

import (
	"fmt"
	"strings"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

func TestResultsFromTheCacheStopAtTheLimitOfBytes(t *testing.T) {
	const limit, runs = 90 << 10, 5
	const source = `jobs:
  - {id: before, type: gate}
  - {id: a, command: x, cache: true, depends_on: before}
  - {id: after, type: gate, depends_on: a}`
	r := newHarness(t, Config{MaxStateBytes: limit})
	w, output := r.join("w", runs), "v="+strings.Repeat("x", 30<<10)
	for i := range runs {
		r.submit(fmt.Sprint("r", i), source)
	}
	var hits []bool
	for i := range runs {
		run := fmt.Sprint("r", i)
		r.write(&fsm.Decide{Run: run, Job: "before", Approve: true})
		r.settle()
		hit := r.job(run, "a").CachedFrom != ""
		if hits = append(hits, hit); !hit {
			r.complete(w, r.fence(w, "a"), output)
		}
	}
	r.equal("the hits", hits, "[false true false false false]")
	if all := r.state.Sizes().Total(); all > limit {
		t.Errorf("the state has %d bytes", all)
	}
}

func TestARestoredCacheOffersNoArtifacts(t *testing.T) {
	const source = `jobs: [{id: files, command: x, artifacts: [f], cache: true}, {id: plain, command: x, cache: true}]`
	r := newHarness(t, Config{})
	w := r.joinWithFiles("w", 2)
	r.submit("first", source)
	r.leave(w, "files", spec.OutcomeCompleted, 1, "f")
	r.report(w, "plain", spec.OutcomeCompleted)
	r.submit("before", source)
	r.equal("the source before", r.job("before", "files").CachedFrom, "first/files")

	r.state.Rebase(r.now.Wall)
	r.failover()
	r.submit("after", source)
	r.equal("a job with artifacts", r.job("after", "files").State, "queued")
	r.equal("the source of one without", r.job("after", "plain").CachedFrom, "first/plain")
}
