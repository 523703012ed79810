package session

import (
	"fmt"
	"slices"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

type phase uint8

const (
	queued phase = iota
	running
	ended // until the result is acknowledged
)

type attempt struct {
	assignment *execution.Spec // nil once ended, for it may hold large files
	phase      phase
	slot       int
	ready      bool
	// since is when it was queued, or started.
	since, deadline time.Time
	// stopped is why the host was told to stop it.
	stopped spec.Outcome
	// unwanted says that a cancel or a drain came, even after a timeout had stopped it.
	// timedOut remembers that timeout while the attempt stores its artifacts.
	unwanted, timedOut bool
	result             wire.Result
}

func (s *Session) accept(assignment *execution.Spec, now time.Time) {
	if s.attempts[assignment.Fence] != nil {
		return
	}
	a := &attempt{assignment: assignment, since: now}
	s.attempts[assignment.Fence] = a
	s.workspaces.enter(assignment.Workspace)
	switch {
	case assignment.Fault != "":
		s.end(a, failure(assignment.Fault), now)
	case s.drain.begun:
		s.end(a, unstarted(spec.OutcomeDrained), now)
	case assignment.Port != 0:
		s.services = append(s.services, a)
	default:
		s.queue = append(s.queue, a)
	}
}

func (s *Session) kill(fence uint64, now time.Time) {
	switch a := s.attempts[fence]; {
	case a == nil:
		// Holding the result also keeps a late assignment from starting.
		result := unstarted(spec.OutcomeCancelled)
		result.Fence = fence
		s.attempts[fence] = &attempt{phase: ended, result: result}
		s.unsent = append(s.unsent, fence)
	case a.phase == queued:
		s.end(a, unstarted(spec.OutcomeCancelled), now)
	case a.phase == running:
		s.stop(a, spec.OutcomeCancelled)
	}
}

// advance starts what can start, and moves a drain on.
func (s *Session) advance(now time.Time) {
	defer s.review(now)
	if s.drain.begun {
		s.advanceDrain(now)
		return
	}
	if !s.reconciled || s.trouble != nil {
		return
	}
	for len(s.queue) > 0 && s.slots.free() {
		a := s.queue[0]
		s.queue[0] = nil
		s.queue = s.queue[1:]
		if a.phase == queued {
			s.start(a, s.slots.takeForJob(), now)
		}
	}
	s.services = slices.DeleteFunc(s.services, func(a *attempt) bool {
		if a.phase == queued {
			s.startService(a, now)
		}
		return a.phase != queued
	})
}

// startService leaves a queued while the service that it replaces is stopping.
func (s *Session) startService(a *attempt, now time.Time) {
	port := a.assignment.Port
	switch holder := s.ports[port]; {
	case holder == nil:
		s.ports[port] = a
		s.start(a, s.slots.takeForService(), now)
	case holder.stopped == "":
		s.end(a, failure(fmt.Sprintf("port %d is in use by another service on worker %s", port, s.config.Identity.Name)), now)
	}
}

func (s *Session) start(a *attempt, slot int, now time.Time) {
	a.phase, a.slot, a.since = running, slot, now
	s.running++
	if timeout := a.assignment.Timeout; timeout > 0 {
		a.deadline = now.Add(timeout)
		s.deadline = earlier(s.deadline, a.deadline)
	}
	s.host.Start(a.assignment, slot)
}

func (s *Session) stop(a *attempt, why spec.Outcome) {
	a.unwanted = a.unwanted || why != spec.OutcomeTimeout
	if a.stopped == "" {
		a.stopped, a.deadline = why, time.Time{}
		s.host.Stop(a.assignment.Fence)
	}
}

// expire stops the attempts that are out of time. s.deadline is only a lower
// bound, so that an attempt that ends in time costs no search.
func (s *Session) expire(now time.Time) {
	s.deadline = time.Time{}
	for _, fence := range s.fences() {
		a := s.attempts[fence]
		if due(a.deadline, now) {
			s.stop(a, spec.OutcomeTimeout)
		}
		s.deadline = earlier(s.deadline, a.deadline)
	}
}

// Ready notes that a service has passed its first probe.
func (s *Session) Ready(fence uint64) {
	if a := s.attempts[fence]; a != nil && a.phase == running && a.stopped == "" && !a.ready {
		a.ready, a.deadline = true, time.Time{}
		s.ready = append(s.ready, fence)
	}
}

// Ended takes the result of a started attempt, once all its processes are gone.
// One that Stop cut short has the outcome cancelled, which is replaced here by
// the reason for the stop. One that ended by itself first keeps its outcome.
func (s *Session) Ended(result wire.Result, now time.Time) {
	a := s.attempts[result.Fence]
	if a == nil || a.phase != running {
		panic(fmt.Sprintf("attempt %d ended but was not running", result.Fence))
	}
	delete(s.transfers, result.Fence)
	if a.timedOut {
		a.stopped = spec.OutcomeTimeout
	}
	if result.Outcome == spec.OutcomeCancelled && a.stopped != "" {
		result.Outcome = a.stopped
	}
	if result.Outcome == spec.OutcomeTimeout {
		result.Unstarted = false // or a job that is always slow to prepare would be tried for ever
		result.Error = timeoutMessage(a.assignment, result.Error)
	}
	s.running--
	s.noteDuration(now.Sub(a.since), now)
	s.slots.release(a.slot)
	delete(s.ports, a.assignment.Port)
	s.end(a, result, now)
	s.advance(now)
}

func timeoutMessage(a *execution.Spec, detail string) string {
	message := fmt.Sprintf("timed out after %s", a.Timeout)
	if a.Port != 0 {
		message = fmt.Sprintf("not ready after %s", a.Timeout)
	}
	if detail != "" {
		message += ": " + detail
	}
	return message
}

func (s *Session) end(a *attempt, result wire.Result, now time.Time) {
	result.Fence = a.assignment.Fence
	s.workspaces.leave(a.assignment.Workspace, now)
	*a = attempt{phase: ended, result: result}
	s.unsent = append(s.unsent, result.Fence)
}

func unstarted(outcome spec.Outcome) wire.Result {
	return wire.Result{Outcome: outcome, ExitCode: -1, Unstarted: true}
}

func returned() wire.Result {
	return wire.Result{Outcome: spec.OutcomeDrained, ExitCode: -1, Unstarted: true, Returned: true}
}

func failure(why string) wire.Result {
	return wire.Result{Outcome: spec.OutcomeFailed, ExitCode: -1, Error: why, Printed: new(int64)}
}
