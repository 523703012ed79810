package scheduler

import (
	"time"

	"github.com/titan/titan/fsm"
)

const (
	// pruneBatch is the number of jobs after which pruning leaves the rest to the
	// next step.
	pruneBatch = 5000
	// readGrace lets those who wait for a run read its end before the count of
	// kept jobs pushes it out.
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

// prunable returns a run that is too old or too many. A failed one is too many
// only when the failed ones alone are.
func (s *step) prunable() (fsm.EndedRun, bool) {
	all, failed := s.state.EndedJobs()
	if r, ok := s.state.OldestEnded(false); ok && s.outlived(r, s.config.Keep, all) {
		return r, true
	}
	r, ok := s.state.OldestEnded(true)
	return r, ok && s.outlived(r, s.config.KeepFailed, failed)
}

func (s *step) outlived(r fsm.EndedRun, keep time.Duration, jobs int) bool {
	age := s.now.Wall.Sub(r.EndedAt)
	return age >= keep || jobs > s.config.KeepJobs && age.Abs() >= readGrace
}
