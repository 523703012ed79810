package session

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

const (
	// renewalsPerLease weighs the commit that each renewal costs the leader against the
	// share of a lease that is left when the worker is cut off.
	renewalsPerLease = 4
	// maxUnanswered bounds the renewals that are remembered. The answer to an older one is ignored.
	maxUnanswered = 1024
)

// leases are renewed all together, as wire.Renewal describes.
type leases struct {
	// held has the queued and running attempts that have one.
	held map[uint64]*attempt
	// sentAt has the times of the last renewals, up to that of serial.
	serial uint64
	sentAt []time.Time
	// wanted says that the next message is to renew them, and renewAt when that is next so.
	wanted  bool
	renewAt time.Time
	// checkAt is no later than the first end of a running attempt's lease.
	checkAt time.Time
}

func (l *leases) add(a *attempt) {
	if a.assignment.Lease > 0 {
		l.held[a.assignment.Fence], l.wanted = a, true
	}
}

func (l *leases) remove(a *attempt) {
	if a.assignment.Lease == 0 {
		return
	}
	if delete(l.held, a.assignment.Fence); len(l.held) == 0 {
		l.wanted, l.sentAt, l.renewAt, l.checkAt = false, nil, time.Time{}, time.Time{}
	}
}

func (l *leases) fences() []uint64 { return slices.Sorted(maps.Keys(l.held)) }

// renewal returns the one to send now, if any.
func (l *leases) renewal(now time.Time) *wire.Renewal {
	if !l.wanted {
		return nil
	}
	l.serial++
	l.sentAt = append(l.sentAt[max(0, len(l.sentAt)+1-maxUnanswered):], now)
	l.wanted, l.renewAt = false, time.Time{}
	for _, a := range l.held {
		l.renewAt = earlier(l.renewAt, now.Add(a.assignment.Lease/renewalsPerLease))
	}
	return &wire.Renewal{Serial: l.serial, Fences: l.fences()}
}

func (s *Session) renewed(answer *wire.Renewal, now time.Time) {
	l := &s.leases
	later := l.serial - answer.Serial
	if later >= uint64(len(l.sentAt)) {
		return
	}
	i := uint64(len(l.sentAt)) - 1 - later
	sentAt := l.sentAt[i]
	l.sentAt = l.sentAt[i+1:]
	for _, fence := range answer.Fences {
		switch a := l.held[fence]; {
		case a == nil:
		case a.phase == queued:
			a.LeaseEnd = sentAt.Add(a.assignment.Lease)
		case !due(a.LeaseEnd, now): // or else its driver is killing it already
			a.LeaseEnd = sentAt.Add(a.assignment.Lease)
			s.host.Extend(fence, a.LeaseEnd)
		}
	}
}

// leaseAllowsStart is false after an answer that came so late that the next may not come
// in time. An attempt that has not started loses nothing by waiting for another.
func (a *attempt) leaseAllowsStart(now time.Time) bool {
	lease := a.assignment.Lease
	return lease == 0 || a.LeaseEnd.After(now.Add(lease/renewalsPerLease))
}

func (s *Session) advanceLeases(now time.Time) {
	l := &s.leases
	if due(l.renewAt, now) {
		l.wanted, l.renewAt = true, time.Time{}
	}
	if !due(l.checkAt, now) {
		return
	}
	l.checkAt = time.Time{}
	for _, fence := range l.fences() {
		switch a := l.held[fence]; {
		case a.phase != running:
		case due(a.LeaseEnd, now):
			s.stop(a, spec.OutcomeLost)
		default:
			l.checkAt = earlier(l.checkAt, a.LeaseEnd)
		}
	}
}

// HoldsLeases reports whether an attempt with a lease is queued or running.
func (s *Session) HoldsLeases() bool { return len(s.leases.held) > 0 }

// ShortestLease returns the least that a queued or running attempt has, or zero if none has one.
func (s *Session) ShortestLease() (shortest time.Duration) {
	for _, a := range s.leases.held {
		if shortest == 0 || a.assignment.Lease < shortest {
			shortest = a.assignment.Lease
		}
	}
	return shortest
}

// Suspended says that the machine slept for a time that its clock left out. The leader's
// clock went on, so the leases are that much shorter.
func (s *Session) Suspended(slept time.Duration, now time.Time) {
	l := &s.leases
	for i, at := range l.sentAt {
		l.sentAt[i] = at.Add(-slept)
	}
	for _, a := range l.held {
		if !a.LeaseEnd.IsZero() {
			a.LeaseEnd = a.LeaseEnd.Add(-slept)
		}
	}
	l.wanted, l.checkAt = s.HoldsLeases(), now
	s.advanceLeases(now)
}

func leaseMessage(a *execution.Spec) string {
	return fmt.Sprintf("its lease of %s ran out while the worker was cut off from the leader", a.Lease)
}
