package scheduler

import (
	"time"

	"github.com/titan/titan/fsm/record"
)

// outageWait is how long an overdue run's on_failure job waits for workers that
// are gone, draining or unhealthy. An outage is when its alert or unlock matters most.
const outageWait = time.Hour

// handlerWait follows an on_failure job that no worker can take, on the steady clock.
type handlerWait struct {
	since time.Duration
	// unserved is when its tenant was last seen to have no worker.
	unserved time.Duration
	// tagged says that a worker with its tags has been seen, and so may be back.
	tagged bool
}

// abandonHandlers lets a run that has passed its deadline end although no worker
// takes its on_failure job. If the job asks for tags that the workers lack, it
// waits only for as long as a worker may be silent.
func (s *step) abandonHandlers() {
	now, stranded := s.now.Steady, map[record.JobKey]handlerWait{}
	for _, handler := range s.state.StrandedHandlers(func(name string) bool { return s.workers.byName[name].Unhealthy }) {
		wait, known := s.stranded[handler.Job]
		if !known {
			wait.since = now
		}
		if !known || !handler.Served {
			wait.unserved = now
		}
		wait.tagged = wait.tagged || handler.Tagged
		due := now-wait.since >= outageWait || !wait.tagged && now-wait.unserved >= s.config.WorkerTimeout
		if !due || s.draft.Full() {
			stranded[handler.Job] = wait
			continue
		}
		s.draft.Abandon(handler.Job, "it could not start after the run's deadline: "+handler.Reason)
	}
	s.stranded = stranded
}
