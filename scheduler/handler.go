package scheduler

import (
	"time"

	"github.com/titan/titan/fsm"
)

// abandonHandlers lets a run that has passed its deadline end although no worker
// fits its on_failure job. The job first waits for as long as a worker may be
// silent, so that a worker's restart does not cost it.
func (s *step) abandonHandlers() {
	stranded := map[fsm.JobKey]time.Duration{}
	for _, handler := range s.state.StrandedHandlers() {
		since, known := s.stranded[handler.Job]
		if !known {
			since = s.now.Steady
		}
		if s.now.Steady-since < s.config.WorkerTimeout || s.draft.Full() {
			stranded[handler.Job] = since
			continue
		}
		s.draft.Abandon(handler.Job, "it could not start after the run's deadline: "+handler.Misfit)
	}
	s.stranded = stranded
}
