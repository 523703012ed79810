package scheduler

import (
	"time"

	"github.com/titan/titan/fsm"
)

const (
	// pruneBatch is the number of jobs after which pruning leaves the rest to the
	// next step.
	pruneBatch = 5000
	// readGrace lets those who wait for a run read its end before a limit on
	// jobs or bytes pushes it out.
	readGrace = 5 * time.Second
)

func (s *step) prune() {
	for jobs := 0; jobs < pruneBatch; {
		r, ok := s.prunable()
		if !ok {
			return
		}
		s.draft.Do(&fsm.Prune{Run: r.Number})
		jobs += max(r.Jobs, 1)
	}
	s.nextTick = s.now.Steady
}

// prunable returns a run that is too old or one too many. A failed one is too many
// only when the failed ones alone are.
func (s *step) prunable() (fsm.EndedRun, bool) {
	all, failed := s.state.EndedJobs()
	bytes, _ := s.state.Bytes()
	full := bytes > s.draft.MaxBytes
	r, others := s.state.OldestEnded(false)
	if others && s.outlived(r, s.config.Keep, full || all > s.config.KeepJobs) {
		return r, true
	}
	r, ok := s.state.OldestEnded(true)
	return r, ok && s.outlived(r, s.config.KeepFailed, full && !others || failed > s.config.KeepJobs)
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
