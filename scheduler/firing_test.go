package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

// history lists a schedule's firings, oldest first, in seconds since the start:
// N for one that fired, and skipped:N or skipped:N-M.
func (r *harness) history(name string) []string {
	var lines []string
	for _, f := range slices.Backward(must(view.Of(r.state).Firings(spec.DefaultTenant, name, view.Paging{Limit: 10_000})).Items) {
		line := fmt.Sprint(f.ScheduledAt.Unix() - testEpoch.Unix())
		if !f.Through.IsZero() {
			line += fmt.Sprint("-", f.Through.Unix()-testEpoch.Unix())
		}
		if f.State != spec.FiringFired {
			line = string(f.State) + ":" + line
		}
		lines = append(lines, line)
	}
	return lines
}

func seconds(from, to, step int) string {
	var list []string
	for n := from; n <= to; n += step {
		list = append(list, fmt.Sprint(n))
	}
	return strings.Join(list, " ")
}

func TestEverySecondFiresOnceThroughFailovers(t *testing.T) {
	r := newHarness(t, Config{})
	r.schedule(spec.Schedule{Name: "s", Cron: "* * * * * *"})
	for range 20 {
		r.advance(700 * time.Millisecond)
		r.jump(1300 * time.Millisecond)
		r.failover()
	}
	r.equal("history", r.history("s"), "["+seconds(1, 40, 1)+"]")
	r.equal("runs", len(must(view.Of(r.state).Runs(spec.DefaultTenant, view.RunFilter{}, view.Paging{})).Items), "40")
}

func TestFailoverAfterADailyFiringToAServerInAnotherZone(t *testing.T) {
	r := newHarness(t, Config{})
	r.schedule(spec.Schedule{Name: "s", Cron: "30 0 * * *", Timezone: "America/New_York"})
	r.jump(5*time.Hour + 30*time.Minute)
	r.settle()
	for _, hours := range []int{-11, 0, 14} {
		r.now.Wall = r.now.Wall.In(time.FixedZone("", hours*3600))
		r.failover()
		r.advance(time.Second)
	}
	r.equal("history", r.history("s"), "[19800]")
}

func TestAFiredRunSeesItsOccurrenceWithoutJitter(t *testing.T) {
	r := newHarness(t, Config{})
	w := r.join("w", 1)
	r.schedule(spec.Schedule{Name: "s", Cron: "* * * * *", Timezone: "America/New_York", Jitter: spec.Duration(30 * time.Second)})
	r.advance(90*time.Second, w)
	r.equal("run and environment", []any{w.assigned[0].Run, w.assigned[0].Env},
		"[s@1893456060 [TITAN_SCHEDULED_AT=2030-01-01T00:01:00Z TITAN_SCHEDULED_DATE=2029-12-31]]")
}

func TestAnOutageOfTwoHundredOccurrences(t *testing.T) {
	for missed, want := range map[spec.Missed]string{
		spec.MissedOnce: "[skipped:600-119400 120000 120600]",
		spec.MissedSkip: "[skipped:600-120000 120600]",
		spec.MissedAll:  "[" + seconds(600, 120600, 600) + "]",
	} {
		r := newHarness(t, Config{})
		r.schedule(spec.Schedule{Name: "s", Cron: "*/10 * * * *", Missed: missed})
		r.jump(200*10*time.Minute + 5*time.Minute)
		r.failover()
		r.advance(5 * time.Minute)
		r.equal(string(missed), r.history("s"), want)
	}
}

func TestCatchingUpIsCappedHoweverLongTheOutage(t *testing.T) {
	r := newHarness(t, Config{})
	r.schedule(spec.Schedule{Name: "s", Cron: "* * * * * *", Missed: spec.MissedAll})
	r.jump(10 * 365 * 24 * time.Hour)
	r.failover()
	r.equal("jobs", view.Of(r.state).Summary(spec.DefaultTenant).Counts[spec.JobQueued], fmt.Sprint(maxCatchUp+60))
	r.equal("history, with the span that was skipped", len(r.history("s")), fmt.Sprint(maxCatchUp+60+1))
}

func TestAnIntervalKeepsItsCadenceThroughRestarts(t *testing.T) {
	r := newHarness(t, Config{})
	r.schedule(spec.Schedule{Name: "s", Cron: "@every 30s"})
	for range 12 {
		r.advance(10 * time.Second)
		r.failover()
	}
	r.equal("history", r.history("s"), "[30 60 90 120]")
}

func TestApplyingTheSameFileWithJitterLosesNoFiring(t *testing.T) {
	r := newHarness(t, Config{})
	for range 69 {
		r.schedule(spec.Schedule{Name: "s", Cron: "*/10 * * * * *", Jitter: spec.Duration(9 * time.Second)})
		r.advance(time.Second)
	}
	r.equal("history", r.history("s"), "[10 20 30 40 50 60]")
	delays := map[time.Duration]bool{}
	for _, f := range must(view.Of(r.state).Firings(spec.DefaultTenant, "s", view.Paging{})).Items {
		delays[f.FiredAt.Sub(f.ScheduledAt)] = true
	}
	r.equal("different delays", len(delays), "6")
}

func TestNoInstantFiresTwiceUnderLeadersWithOtherClocks(t *testing.T) {
	r := newHarness(t, Config{})
	r.schedule(spec.Schedule{Name: "s", Cron: "* * * * * *"})
	for _, offset := range []time.Duration{0, -8 * time.Second, 20 * time.Second, -12 * time.Second} {
		r.now.Wall = r.now.Wall.Add(offset)
		r.failover()
		r.advance(10 * time.Second)
	}
	r.equal("history", r.history("s"), "["+seconds(1, 42, 1)+"]")
}

func TestAPauseIsRecordedAsSkipped(t *testing.T) {
	r := newHarness(t, Config{})
	r.schedule(spec.Schedule{Name: "s", Cron: "* * * * * *", Missed: spec.MissedAll})
	r.advance(2 * time.Second)
	r.write(&fsm.PauseSchedule{Name: "s", Paused: true})
	r.advance(3 * time.Second)
	triggered := r.write(&fsm.Trigger{Name: "s"})
	r.write(&fsm.PauseSchedule{Name: "s"})
	r.advance(time.Second)
	r.equal("history", r.history("s"), "[1 2 5 skipped:3-5 6]")
	r.equal("the triggered run", strings.HasPrefix(triggered.Run, "s@1893456005."), "true")
}

func TestASkippedOccurrenceIsNotTheLastFiring(t *testing.T) {
	r := newHarness(t, Config{})
	r.schedule(spec.Schedule{Name: "always", Cron: "* * * * * *", Overlap: spec.OverlapAllow})
	r.schedule(spec.Schedule{Name: "blocked", Cron: "* * * * * *", Overlap: spec.OverlapSkip})
	r.schedule(spec.Schedule{Name: "later", Cron: "@daily"})
	r.advance(3 * time.Second)
	start := testEpoch.Unix()
	r.equal("last firings", view.Of(r.state).LastFirings(spec.DefaultTenant), fmt.Sprintf("map[always:%d blocked:%d]", start+3, start+1))
	r.equal("those of another tenant", view.Of(r.state).LastFirings("a"), "map[]")
}

func TestOverlap(t *testing.T) {
	for overlap, want := range map[spec.Overlap]string{
		spec.OverlapAllow: "[3 4 [1 2 3 4]]",
		spec.OverlapSkip:  "[1 2 [1 skipped:2 skipped:3 4]]",
		spec.OverlapQueue: "[1 2 [1 2 3 4]]",
	} {
		r := newHarness(t, Config{})
		w := r.join("w", 9)
		r.schedule(spec.Schedule{Name: "s", Cron: "* * * * * *", Overlap: overlap})
		r.advance(3*time.Second, w)
		started := len(w.assigned)
		r.report(w, "main", spec.OutcomeFailed)
		r.advance(time.Second, w)
		r.equal(string(overlap), []any{started, len(w.assigned), r.history("s")}, want)
	}
}

func TestABackfillRepeatsNothingUnasked(t *testing.T) {
	r := newHarness(t, Config{Keep: time.Second})
	w := r.join("w", 9)
	definition := spec.Schedule{Name: "s", Cron: "* * * * *"}
	r.schedule(definition)
	r.advance(time.Minute, w)
	r.report(w, "main", spec.OutcomeCompleted)
	r.advance(5*time.Second, w)

	request := spec.Backfill{From: testEpoch.Add(-2 * time.Minute), To: testEpoch.Add(2 * time.Minute), Parallel: 2, DryRun: true}
	backfill := func() []int {
		reply := r.write(must(fsm.NewBackfill(definition, request)))
		return []int{len(reply.Fired), reply.Kept, len(w.assigned)}
	}
	r.equal("fired, kept and started in a dry run, with the live run pruned", backfill(), "[3 1 1]")
	request.DryRun = false
	r.equal("for real", backfill(), "[3 1 3]")
	r.equal("again", backfill(), "[0 4 3]")
	r.report(w, "main", spec.OutcomeFailed)
	r.equal("in order", []string{w.assigned[1].Run, w.assigned[2].Run, w.assigned[3].Run}, "[s@1893455880 s@1893455940 s@1893456000]")
	request.Rerun = true
	r.equal("with rerun", backfill(), "[4 0 4]")
}

func TestANewLeaderSendsWhatHasNoReply(t *testing.T) {
	r := newHarness(t, Config{})
	r.write(&fsm.PutConnection{Name: "c", Kind: spec.ConnectionHTTP, Tenants: []string{spec.DefaultTenant}, Sealed: []byte("sealed")})
	r.schedule(spec.Schedule{Name: "s", Cron: "* * * * * *", Action: spec.Action{HTTP: &spec.HTTPAction{Connection: "c"}}})
	r.advance(3 * time.Second)
	r.step(Delivered{Message: r.deliveries[0].Message, Reply: "200 OK"}, Delivered{Message: r.deliveries[2].Message, Error: "refused"})
	r.equal("history", r.history("s"), "[1 sending:2 failed:3]")
	r.failover()
	r.equal("sent again", []any{len(r.deliveries), r.deliveries[3].Message.ID}, "[4 s@1893456002]")

	r.write(&fsm.PutConnection{Name: "c", Kind: spec.ConnectionHTTP, Tenants: []string{"other"}, Sealed: []byte("sealed")})
	r.failover()
	r.advance(time.Second)
	r.equal("once the grant is gone", []any{len(r.deliveries), r.history("s")}, "[4 [1 failed:2 failed:3 skipped:4]]")
}
