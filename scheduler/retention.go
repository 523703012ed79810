package scheduler

import (
	"cmp"
	"math"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
)

const (
	// pruneBatch is the number of jobs after which pruning leaves the rest to the
	// next step.
	pruneBatch = 5000
	// readGrace lets those who wait for a run read its end before a limit on
	// jobs or bytes pushes it out.
	readGrace = 5 * time.Second
)

// retention says which ended runs are kept.
type retention struct {
	keep, keepFailed time.Duration
	jobs             int
}

// retention has lower defaults in format 1, where all that is kept is in memory.
func (s *step) retention() retention {
	const day = 24 * time.Hour
	defaults := retention{keep: 90 * day, keepFailed: 90 * day, jobs: 10_000_000}
	if s.state.Format < 2 {
		defaults = retention{keep: 7 * day, keepFailed: 30 * day, jobs: 1_000_000}
	}
	return retention{
		keep: cmp.Or(s.config.Keep, defaults.keep), keepFailed: cmp.Or(s.config.KeepFailed, defaults.keepFailed), jobs: cmp.Or(s.config.KeepJobs, defaults.jobs),
	}
}

func (s *step) prune() {
	policy := s.retention()
	s.draft.EvictResults()
	s.pruneSegments(record.AuditRecords, s.config.KeepAudit, math.MaxInt)
	s.pruneSegments(record.Firings, max(policy.keep, policy.keepFailed), policy.jobs)
	for jobs := 0; jobs < pruneBatch; {
		r, ok := s.prunable(policy)
		if !ok {
			return
		}
		s.draft.Do(r.Prune())
		jobs += max(r.Jobs, 1)
	}
	s.nextTick = s.now.Steady
}

// pruneSegments drops the first segment of a kind once all of it is too old, or the rest
// hold enough. It goes by number, so that a wrong clock leaves no gap.
func (s *step) pruneSegments(kind record.SegmentKind, keep time.Duration, records int) {
	for g := s.state.OldestSegment(kind); g != nil; g = s.state.OldestSegment(kind) {
		if s.now.Wall.Sub(time.Unix(0, g.Newest)) < keep && s.state.Archived(kind)-g.Count < records {
			return
		}
		s.draft.Do(&fsm.PruneSegment{Segment: g.Number})
	}
}

// prunable returns a run that is too old or one too many. A failed one is too many
// only when the failed ones alone are.
func (s *step) prunable(policy retention) (fsm.EndedRun, bool) {
	sizes := s.state.Sizes()
	if sizes.Archived > s.draft.MaxArchivedBytes() {
		for _, failed := range []bool{false, true} {
			if r, ok := s.state.OldestArchived(failed); ok {
				s.out.observed.crowdedOut++
				return r, true
			}
		}
	}
	all, failed := s.state.EndedJobs()
	full := s.state.Format < 2 && sizes.Total() > s.draft.MaxBytes
	r, others := s.state.OldestEnded(false)
	if others && s.outlived(r, policy.keep, full || all > policy.jobs) {
		return r, true
	}
	r, ok := s.state.OldestEnded(true)
	return r, ok && s.outlived(r, policy.keepFailed, full && !others || failed > policy.jobs)
}

func (s *step) outlived(r fsm.EndedRun, keep time.Duration, crowded bool) bool {
	age := s.now.Wall.Sub(r.EndedAt)
	return age >= keep || crowded && age.Abs() >= readGrace
}

// epochSoFar is what a new leader takes over of the present epoch, or none would end
// while terms are short. A wrong clock can shorten that one epoch, and no other.
func (s *step) epochSoFar() time.Duration {
	if s.state.EpochBegan == 0 {
		return 0
	}
	return min(max(s.now.Wall.Sub(time.Unix(0, s.state.EpochBegan)), 0), s.config.EpochLength)
}

// advanceEpoch ends one epoch at a time, so that a pause cannot close every upload.
func (s *step) advanceEpoch() {
	if s.state.Format >= 2 && s.now.Steady-s.epochBegan >= s.config.EpochLength {
		s.epochBegan = s.now.Steady
		s.draft.Do(&fsm.AdvanceEpoch{})
	}
}
