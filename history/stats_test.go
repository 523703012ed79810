package history

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/history/stats"
	"github.com/titan/titan/spec"
)

func TestStatisticsAreWithinTwoPercent(t *testing.T) {
	r := newRig(t)
	// Run n takes n seconds, after 3 in the queue. Every tenth fails, and is tried twice.
	for n := 1; n <= 100; n++ {
		r.now = epoch.Add(time.Duration(n) * 50 * time.Minute)
		must(r.write("t", "ann", submission(fmt.Sprint(n), `{name: flow, jobs: [{id: a, retries: 1, backoff: 0s, command: x}]}`, nil, nil)))
		r.work(3*time.Second, func(fsm.Launch) (time.Duration, spec.Outcome) {
			return time.Duration(n) * time.Second, []spec.Outcome{spec.OutcomeFailed, spec.OutcomeCompleted}[min(n%10, 1)]
		})
		if n == 90 {
			r.archive()
		}
	}
	// From run 21 on, which begins in the middle of an hour.
	got := must(r.read().Stats("t", "flow", view.Period{Since: epoch.Add(21 * 50 * time.Minute)}))
	j := got.Jobs[0]
	if got.Runs != 80 || got.Failed != 8 || got.SuccessRate != 0.9 || j.Runs != 80 || j.Failed != 8 || j.Retries != 8 {
		t.Errorf("got %+v", got)
	}
	for name, pair := range map[string][2]float64{
		"p50": {j.P50Seconds, 60}, "p95": {j.P95Seconds, 96}, "queue": {j.QueueP95Seconds, 3}, "p50 of the runs": {got.P50Seconds, 59 + 3},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 0.02 {
			t.Errorf("%s is %g, and should be %g", name, pair[0], pair[1])
		}
	}
}

func wide(prefix string, jobs int) *spec.Workflow {
	w := &spec.Workflow{Name: "flow"}
	for i := range jobs {
		w.Jobs = append(w.Jobs, spec.Job{ID: prefix + strconv.Itoa(i), Command: spec.Command{Shell: "x"}})
	}
	return w
}

func TestRunsThatEachBringNewJobsAreStillCounted(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{"a", "b", "c"} {
		must(r.write("t", "ann", must(fsm.NewSubmit(id, wide(id, stats.MaxJobs), nil, ""))))
	}
	r.work(0, quickly)
	r.archive()
	if got := must(r.read().Stats("t", "flow", view.Period{})); got.Runs != 3 || len(got.Jobs) != stats.MaxJobs || got.Warning == "" {
		t.Errorf("got %d runs, %d jobs and the warning %q", got.Runs, len(got.Jobs), got.Warning)
	}
	must(r.write("t", "ann", &fsm.DeleteRun{Run: "a"}))
	must(r.write("t", "ann", &fsm.DeleteRun{Run: "b"}))
	if got := must(r.read().Stats("t", "flow", view.Period{})); got.Runs != 1 || got.Jobs[0].ID != "c0" || got.Warning != "" {
		t.Errorf("after two are deleted: %d runs, first %+v, and the warning %q", got.Runs, got.Jobs[0], got.Warning)
	}
}

// BenchmarkStats sums up a month in which runs of 100 jobs began evenly, which a benchmark
// on real servers cannot wait for. It begins in the middle of an hour, as a user's would.
func BenchmarkStats(b *testing.B) {
	const month = 30 * 24 * time.Hour
	for _, runs := range []int{2000, 20_000} {
		r := newRig(b)
		for n := range runs {
			r.now = epoch.Add(month / time.Duration(runs) * time.Duration(n))
			must(r.write("t", "ann", must(fsm.NewSubmit(strconv.Itoa(n), wide("job", 100), nil, ""))))
			r.work(0, func(l fsm.Launch) (time.Duration, spec.Outcome) {
				return time.Duration(10+(l.Fence%7*31+uint64(n))%50) * time.Second, spec.OutcomeCompleted
			})
			if n%50 == 49 {
				r.archive()
			}
		}
		b.Run(fmt.Sprint(runs, " runs"), func(b *testing.B) {
			for b.Loop() {
				must(r.read().Stats("t", "flow", view.Period{Since: epoch.Add(12*time.Hour + 30*time.Minute)}))
			}
		})
	}
}
