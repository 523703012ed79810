package session

import (
	"slices"
	"time"

	"github.com/titan/titan/wire"
)

// SetTrouble says why no attempt can start, or with nil that they can again.
//
// Each call with trouble returns the attempts that wait. One that arrives later
// waits for the next call: a leader that does not know of trouble assigns it
// again at once, and the two would otherwise commit as fast as they can.
func (s *Session) SetTrouble(trouble *wire.Trouble, now time.Time) {
	if trouble == nil || s.trouble == nil || *trouble != *s.trouble {
		s.trouble = trouble
	}
	if trouble != nil {
		for _, a := range slices.Concat(s.queue, s.services) {
			if a.phase == queued {
				s.end(a, returned(), now)
			}
		}
		s.queue, s.services, s.streak.length = nil, nil, 0
	}
	s.advance(now)
}

// Unhealthy reports whether there is trouble.
func (s *Session) Unhealthy() bool { return s.trouble != nil }
