package history

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

var twinWorkflows = []string{
	`{name: Nightly, params: {DAY: mon}, jobs: [{id: a, command: x}, {id: b, depends_on: a, each: {range: 3}, command: x}, {id: c, depends_on: b, command: x}]}`,
	`{name: deploy, params: {DAY: mon}, on_failure: {command: x}, jobs: [{id: a, command: x}, {id: ask, type: gate, depends_on: a}]}`,
	`{params: {DAY: mon}, jobs: [{id: a, command: x, retries: 1, backoff: 0s}]}`,
}

// Two servers take the same requests, and only one archives. No answer may tell them apart.
func TestArchivingChangesNoAnswer(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			plain, archiving, random := newRig(t), newRig(t), rand.New(rand.NewPCG(seed, 0))
			var stored *fsm.Archive
			for step := range 120 {
				act := randomAct(random)
				if a, b := act(plain), act(archiving); a != b {
					t.Fatalf("step %d was answered %s, and with archiving %s", step, a, b)
				}
				// A segment is swapped in some steps after it was written, when its runs may have changed.
				switch n := random.IntN(8); {
				case n < 3 && stored == nil:
					stored = archiving.nextSegment()
				case n < 6 && stored != nil:
					_, _ = archiving.write("", "", stored)
					stored = nil
				case n == 6 && stored == nil:
					archiving.archive()
					archiving.sweep()
				}
				if err := archiving.Stale().CheckInvariants(); err != nil {
					t.Fatalf("step %d: %v", step, err)
				}
				if step%20 == 19 {
					compare(t, plain, archiving, time.Duration(random.Int64N(int64(plain.now.Sub(epoch)))))
				}
			}
			if s := archiving.Stale(); s.Archived(record.OtherRuns) == 0 || s.Archived(record.FailedRuns) == 0 || s.Archived(record.AuditRecords) == 0 {
				t.Error("some kind of segment was never written")
			}
		})
	}
}

func randomAct(random *rand.Rand) func(*rig) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	tenant, by, n := pick("t", "t", "t", "other"), pick("ann", "bo"), random.IntN(16)
	id, kind, wait := fmt.Sprint("Run_", n), random.IntN(16), time.Duration(random.Int64N(int64(3*time.Hour)))
	labels, job := map[string]string{"team": pick("red", `"a" OR b*`)}, pick("", "", "a", "b", "none")
	params := map[string]string{"DAY": pick("mon", "mon", "mon", "tue")}
	return func(r *rig) string {
		r.now = r.now.Add(wait)
		var op fsm.Op
		switch {
		case kind < 7:
			op = submission(id, twinWorkflows[n%3], params, labels)
		case kind < 9:
			op = &fsm.Retry{Run: id, Job: job}
		case kind < 10:
			op = &fsm.Cancel{Run: id, Job: job}
		case kind < 12:
			op = &fsm.Decide{Run: id, Approve: kind == 10}
		case kind < 13:
			op = &fsm.DeleteRun{Run: id}
		default:
			r.work(time.Second, func(l fsm.Launch) (time.Duration, spec.Outcome) {
				luck := crc32.ChecksumIEEE(fmt.Append(nil, l.Fence))
				return time.Duration(1+luck%90) * time.Second, []spec.Outcome{spec.OutcomeFailed, spec.OutcomeCompleted}[min(luck%4, 1)]
			})
			return ""
		}
		return fmt.Sprint(r.write(tenant, by, op))
	}
}

func compare(t *testing.T, plain, archiving *rig, middle time.Duration) {
	t.Helper()
	same := func(what string, ask func(*rig) any) {
		t.Helper()
		if a, b := must(json.Marshal(ask(plain))), must(json.Marshal(ask(archiving))); string(a) != string(b) {
			t.Fatalf("%s:\n%s\nand with archiving:\n%s", what, a, b)
		}
	}
	before, after := view.Period{Until: epoch.Add(middle)}, view.Period{Since: epoch.Add(middle)}
	for _, f := range []view.RunFilter{
		{}, {State: spec.RunFailed}, {State: spec.RunCancelled}, {Workflow: "deploy"}, {By: "bo"}, {Period: before}, {Period: after},
		{Search: "n"}, {Search: "_1"}, {Search: "ight"}, {Search: "run_12"}, {Search: "%"}, {Search: `" or "`},
		{Labels: []string{`team="a" OR b*`}}, {Labels: []string{"team=red"}, Params: []string{"DAY=mon"}},
	} {
		for _, tenant := range []string{"t", ""} {
			same(fmt.Sprintf("runs %+v", f), func(r *rig) any {
				return all(3, func(p view.Paging) (spec.Page[spec.RunStatus], error) { return r.read().Runs(tenant, f, p) })
			})
		}
	}
	for _, f := range []view.JobFilter{{}, {Dead: true}, {State: spec.JobSkipped}, {State: spec.JobApproval}, {Dead: true, State: spec.JobCompleted}} {
		for _, limit := range []int{1, 4} {
			same(fmt.Sprintf("jobs %+v", f), func(r *rig) any {
				return all(limit, func(p view.Paging) (spec.Page[spec.JobStatus], error) { return r.read().Jobs("t", f, p) })
			})
		}
	}
	for _, f := range []view.AuditFilter{{}, {Tenants: []string{"other", ""}}, {Tenants: []string{"t"}, By: "ann", Run: "Run_3"}, {Action: "run.retry"}, {Period: after}} {
		same(fmt.Sprintf("audit %+v", f), func(r *rig) any {
			return all(7, func(p view.Paging) (spec.Page[spec.AuditRecord], error) { return r.read().Audit(f, p) })
		})
	}
	for _, period := range []view.Period{{}, before, after} {
		for _, name := range []string{"Nightly", "deploy"} {
			same(fmt.Sprint("stats ", name, period), func(r *rig) any { return must(r.read().Stats("t", name, period)) })
		}
	}
	same("summary", func(r *rig) any { return r.read().Summary("t") })
	for n := range 16 {
		id := fmt.Sprint("Run_", n)
		same(id, func(r *rig) any {
			run, err := r.read().Run("t", id)
			jobs, _ := r.read().Jobs("t", view.JobFilter{Run: id}, view.Paging{})
			path, _ := r.read().Explain("t", id, r.now)
			return []any{run, fmt.Sprint(err), jobs, path, strings.Fields(fmt.Sprint(r.read().RunRevision("t", id)))}
		})
	}
}
