package scheduler

import (
	"slices"

	"github.com/titan/titan/fsm"
)

// capabilitiesFormat is the first format that stores them. No job of an earlier one
// needs any.
const capabilitiesFormat = 2

// storeCapabilities brings the state up to what a worker has said, if its format
// allows. Placement and a queued job's reason both go by the state.
func (s *step) storeCapabilities(w *worker) {
	if s.state.Format >= capabilitiesFormat && !slices.Equal(w.Capabilities, w.reportedCapabilities) {
		s.draft.Do(&fsm.SetCapabilities{Name: w.Name, Capabilities: w.reportedCapabilities})
		s.reload(w)
	}
}

// storeAllCapabilities follows an upgrade, since a worker that stays connected does not
// say them again. One that this leader has not heard from will, in its Hello.
func (s *step) storeAllCapabilities() {
	for _, w := range s.workers.sorted() {
		s.storeCapabilities(w)
		s.askForLogs(w)
	}
}
