package session

import (
	"slices"
	"time"

	"github.com/titan/titan/spec"
)

// How long a drained worker waits for a leader that does not answer. It waits
// longer while it holds a result, because leaving then repeats the job.
const (
	leaveTimeout  = 2 * time.Second
	resultTimeout = 5 * time.Second
)

type drain struct {
	begun bool
	// deadline is when running jobs are stopped, and stopped says they have been.
	deadline time.Time
	stopped  bool
	// idleSince is when the last attempt ended; giveUp is when to leave unanswered.
	idleSince, giveUp time.Time
	done              bool

	toldDraining, toldLeaving bool
}

func (d *drain) wake() time.Time {
	switch {
	case d.done:
		return time.Time{}
	case d.stopped:
		return d.giveUp
	}
	return d.deadline
}

// Drain hands back what has not started, and lets running jobs go on for the
// drain timeout. Services stop last, since those jobs may be using them.
func (s *Session) Drain(now time.Time) {
	if s.drain.begun {
		return
	}
	s.drain.begun, s.drain.deadline = true, now.Add(s.config.DrainTimeout)
	for _, a := range slices.Concat(s.queue, s.services) {
		if a.phase == queued {
			s.end(a, unstarted(spec.OutcomeDrained), now)
		}
	}
	s.queue, s.services = nil, nil
	s.advanceDrain(now)
}

func (s *Session) advanceDrain(now time.Time) {
	d := &s.drain
	if !d.stopped && (s.slots.jobs == 0 || due(d.deadline, now)) {
		d.stopped = true
		for _, fence := range s.fences() {
			if a := s.attempts[fence]; a.phase == running {
				s.stop(a, spec.OutcomeDrained)
			}
		}
	}
	if s.running > 0 {
		return
	}
	if d.idleSince.IsZero() {
		d.idleSince = now
	}
	if len(s.attempts) > 0 {
		d.giveUp = d.idleSince.Add(max(resultTimeout, d.deadline.Sub(d.idleSince)))
	} else if limit := now.Add(leaveTimeout); d.giveUp.IsZero() || limit.Before(d.giveUp) {
		d.giveUp = limit
	}
	neverJoined := s.cluster == "" && !s.connected
	d.done = d.done || neverJoined || due(d.giveUp, now)
}

// Draining reports whether a drain has begun, here or on the leader's word.
func (s *Session) Draining() bool { return s.drain.begun }

// Done reports whether a drain is over, so that the process may exit.
func (s *Session) Done() bool { return s.drain.done }

// Held returns the number of attempts that are queued, running, or ended and
// not yet acknowledged.
func (s *Session) Held() int { return len(s.attempts) }
