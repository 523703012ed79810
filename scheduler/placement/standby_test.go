package placement

import (
	"slices"
	"testing"

	"github.com/titan/titan/fsm/record"
)

func newStandbyPass(s *Standby, f *Fleet) *StandbyPass { return new(s.Extend(f.NewPass())) }

func TestJobsStandByOnceAllSlotsAreTakenAndUpToALimit(t *testing.T) {
	var f Fleet
	var s Standby
	s.Set(join(&f, named("eager"), 1), 100)
	s.Set(join(&f, named("modest"), 2), 1)
	s.Set(join(&f, named("negative"), 1), -5)
	pass := newStandbyPass(&s, &f)
	wantChoices(t, pass.Choose, "modest eager negative modest modest eager eager", slices.Repeat([]Job{plain}, 7)...)
	if pass.Full() {
		t.Fatal("full while one more could stand by")
	}
	wantChoices(t, pass.Choose, "eager -", plain, plain)
	if !pass.Full() {
		t.Fatal("not full at the limit")
	}
}

func TestAWorkerThatStopsAskingGetsNoMore(t *testing.T) {
	var f Fleet
	var s Standby
	w := join(&f, named("w"), 1)
	s.Set(w, 3)
	wantChoices(t, newStandbyPass(&s, &f).Choose, "w w", plain, plain)
	s.Set(w, 0)
	wantChoices(t, newStandbyPass(&s, &f).Choose, "-", plain)
}

func TestAJobStandsByOnItsPreferredWorkerUnlessItIsFragile(t *testing.T) {
	var f Fleet
	var s Standby
	join(&f, named("idle"), 4)
	near := plain
	near.Preferred = join(&f, named("parent"), 1)
	s.Set(near.Preferred, 2)
	fragile, unfit := near, near
	fragile.Fragile, unfit.Requirements.Tags = true, []string{"gpu"}
	wantChoices(t, newStandbyPass(&s, &f).Choose, "parent idle - parent parent idle", fragile, fragile, unfit, near, near, near)
}

func TestAJobThatCannotStandByKeepsItsTurnOnTheWorkersThatFitIt(t *testing.T) {
	fragile, large := plain, taking(1, 1)
	fragile.Fragile = true
	for name, job := range map[string]Job{"fragile": fragile, "more than a slot": large} {
		t.Run(name, func(t *testing.T) {
			var f Fleet
			var s Standby
			job.Requirements.Tags = []string{"gpu"}
			s.Set(join(&f, record.Worker{Name: "gpu", Tags: job.Requirements.Tags}, 1, 9), 1)
			s.Set(join(&f, named("other"), 1), 1)
			wantChoices(t, newStandbyPass(&s, &f).Choose, "gpu other - other -", job, plain, job, plain, plain)
			wantChoices(t, newStandbyPass(&s, &f).Choose, "gpu", plain)
		})
	}
}
