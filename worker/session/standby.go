package session

import (
	"slices"
	"time"

	"github.com/titan/titan/wire"
)

// Standby says when a worker asks for attempts beyond its slots. With jobs as
// short as a commit, those keep the slots busy and let results go in batches.
// With the zero value it never asks.
type Standby struct {
	// It asks once a streak of more than After attempts took under Brief each.
	After int
	Brief time.Duration
	// Timeout is how long an attempt waits for a slot before it is returned, and
	// how long a streak outlasts a pause.
	Timeout time.Duration
}

type streak struct {
	length  int
	lastEnd time.Time
	// reviewAt is no later than the first moment at which a Timeout runs out.
	reviewAt time.Time
}

// wanted returns how many attempts may wait for a slot.
func (s *Session) wanted() int { return max(0, s.streak.length-s.config.Standby.After) }

func (s *Session) noteDuration(took time.Duration, now time.Time) {
	if c := s.config.Standby; took < c.Brief {
		s.streak.length, s.streak.lastEnd = min(s.streak.length+1, c.After+wire.StandbyPerSlot*s.slots.limit), now
	} else {
		s.streak.length /= 2
	}
}

// review returns the waiting attempts once long jobs have taken the slots, so
// that another worker or a more urgent job need not wait for them.
func (s *Session) review(now time.Time) {
	timeout := s.config.Standby.Timeout
	if timeout == 0 || !s.streak.reviewAt.IsZero() && now.Before(s.streak.reviewAt) {
		return
	}
	s.streak.reviewAt = time.Time{}
	s.queue = slices.DeleteFunc(s.queue, func(a *attempt) bool { return a.phase != queued })
	if len(s.queue) > 0 && due(s.queue[0].since.Add(timeout), now) {
		for _, a := range s.queue {
			s.end(a, returned(), now)
		}
		s.queue, s.streak.length = nil, 0
	}
	if end := s.streak.lastEnd.Add(timeout); due(end, now) {
		s.streak.length = 0
	} else if s.streak.length > 0 {
		s.streak.reviewAt = end
	}
	if len(s.queue) > 0 {
		s.streak.reviewAt = earlier(s.streak.reviewAt, s.queue[0].since.Add(timeout))
	}
}

// Waiting returns how many attempts wait for a slot, at most.
func (s *Session) Waiting() int { return len(s.queue) }
