package scheduler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/history/archiver"
	"github.com/titan/titan/spec"
)

const day = 24 * time.Hour

// archive gives each call segments of its own, since its store has none of the earlier ones.
func (r *harness) archive() {
	a := archiver.Archiver{Files: &blobtest.Memory{}, After: time.Nanosecond, Random: rand.Uint64, Logger: r.planner.config.Logger}
	for {
		op := must(a.Next(r.Context(), r.state.Clone(), archiver.Round{Began: r.now.Wall.Add(time.Second)}))
		if op == nil {
			return
		}
		r.write(op)
	}
}

func (r *harness) kept(ids ...string) (kept []string) {
	r.advance(2 * time.Second)
	for _, id := range ids {
		if _, _, found := r.state.Locate(spec.DefaultTenant, id); found {
			kept = append(kept, id)
		}
	}
	return kept
}

func (r *harness) endRun(id string, completes bool) {
	r.submit(id, `jobs: [{id: a, type: gate}]`)
	r.write(&fsm.Decide{Run: id, Approve: completes})
}

func TestArchivedRunsArePrunedAsThoseInMemoryAre(t *testing.T) {
	r := newHarness(t, Config{Keep: 10 * day, KeepFailed: 20 * day, KeepAudit: 30 * day, KeepJobs: 3})
	ids := []string{"failed", "first", "second", "third"}
	for _, id := range ids[:3] {
		r.endRun(id, id != "failed")
		r.jump(day)
	}
	r.archive()
	r.equal("at first", r.kept(ids...), "[failed first second]")
	r.endRun("third", true)
	r.equal("with one too many", r.kept(ids...), "[failed second third]")
	r.jump(9 * day)
	r.equal("after --keep", r.kept(ids...), "[failed third]")
	r.jump(9 * day)
	r.equal("after --keep-failed", r.kept(ids...), "[]")
	r.equal("audit records", r.state.Archived(record.AuditRecords), "6")
	r.jump(12 * day)
	r.kept()
	r.equal("segments after --keep-audit", len(r.state.SegmentFiles()), "0")
}

func TestHistoryIsShorterByDefaultWhileItIsAllInMemory(t *testing.T) {
	for format, want := range map[int]string{1: "[] []", 2: "[completed failed] []"} {
		r := newHarness(t, Config{InitialFormat: func() int { return format }})
		r.endRun("completed", true)
		r.endRun("failed", false)
		r.jump(89 * day)
		before := r.kept("completed", "failed")
		r.jump(day)
		r.equal(fmt.Sprint("format ", format), fmt.Sprint(before, r.kept("completed", "failed")), want)
	}
}

func TestEndedRunsThatCannotBeArchivedHoldBackNewOnes(t *testing.T) {
	r := newHarness(t, Config{MaxStateBytes: 8 << 20})
	r.checked = false
	large := parsed(`jobs: [{id: a, type: gate}]`)
	large.Env = map[string]string{"BIG": strings.Repeat("x", 6<<20)}
	for _, id := range []string{"a", "b", "c"} {
		r.write(must(fsm.NewSubmit(id, large, nil, "")))
		r.write(&fsm.Cancel{Run: id})
	}
	r.jump(time.Hour)
	r.equal("kept", r.kept("a", "b", "c"), "[a b c]")
	r.equal("a submit", r.refusal(must(fsm.NewSubmit("d", large, nil, ""))), "full")
	r.archive()
	r.equal("once they are archived", r.refusal(must(fsm.NewSubmit("d", large, nil, ""))), "")
}

func TestCachedResultsMakeWayBeforeArchivedRunsDo(t *testing.T) {
	r := newHarness(t, Config{MaxStateBytes: 64 << 20})
	r.checked = false
	w := r.join("w", 1)
	submit := func(id string, n int) {
		r.submit(id, fmt.Sprintf(`jobs: [{id: a, cache: true, command: "echo %d"}]`, n))
	}
	const runs = 300
	for n := range runs {
		submit(fmt.Sprint(n), n)
		r.complete(w, r.fence(w, "a"), "v="+strings.Repeat("x", 60<<10))
	}
	r.archive()
	r.equal("kept", r.kept("0", "299"), "[0 299]")
	submit("oldest", 0)
	submit("newest", runs-1)
	r.equal("hits", []string{r.job("oldest", "a").CachedFrom, r.job("newest", "a").CachedFrom}, "[ 299/a]")
	must(0, r.state.CheckInvariants())
}

func TestAFanOutCannotTakeATenantPastItsLimit(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 4)
	r.write(&fsm.SetTenant{Name: spec.DefaultTenant, MaxStateBytes: new(int64(50 << 10))})
	command := strings.Repeat("x", 2000)
	for id, items := range map[string]int{"few": 3, "many": 30} {
		r.submit(id, `jobs: [{id: list, command: "true"}, {id: ask, type: gate}, {id: each, depends_on: [list, ask], each: list.v, requirement: none, command: `+command+`}]`)
		r.complete(w, r.fence(w, "list"), "v=[0"+strings.Repeat(",0", items-1)+"]")
		r.write(&fsm.Decide{Run: id, Approve: true})
	}
	r.equal("few", r.job("few", "each").Items, "map[queued:3]")
	if j := r.job("many", "each"); j.State != spec.JobFailed || len(j.Items) > 0 || !strings.Contains(j.Reason, "titan tenant set --max-state-bytes") {
		t.Errorf("many is %s: %s", j.State, j.Reason)
	}

	// A list in the file has its room from the start.
	fixed := `jobs: [{id: ask, type: gate}, {id: each, depends_on: ask, each: {range: 10}, requirement: none, command: ` + command + `}]`
	r.submit("first", fixed)
	r.equal("a second", r.refusal(must(fsm.NewSubmit("second", parsed(fixed), nil, ""))), "full")
	r.write(&fsm.SetTenant{Name: spec.DefaultTenant, MaxStateBytes: new(int64(1))})
	r.write(&fsm.Decide{Run: "first", Approve: true})
	r.equal("the first", r.job("first", "each").Items, "map[queued:10]")
}
