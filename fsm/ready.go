package fsm

import (
	"fmt"
	"time"

	"github.com/titan/titan/spec"
)

// settle follows the consequences of a command to their end: jobs whose last
// parent has ended go on, and runs without an open job end.
func (s *State) settle() {
	jobs, runs := 0, 0
	for jobs < len(s.unblocked) || runs < len(s.emptied) {
		if jobs < len(s.unblocked) {
			s.unblock(s.unblocked[jobs])
			jobs++
			continue
		}
		if r := s.run(s.emptied[runs]); r != nil && !r.State.Ended() && r.counts.open() == 0 {
			s.conclude(s.editRun(r.Number))
		}
		runs++
	}
	s.unblocked, s.emptied = s.unblocked[:0], s.emptied[:0]
}

// unblock takes a job out of the waiting room, if nothing keeps it there.
func (s *State) unblock(key JobKey) {
	j, ok := s.jobs.Get(key)
	if !ok || j.Phase != waiting || j.unmet > 0 {
		return
	}
	r := s.editRun(key.run())
	// A run that passed its deadline while it waited still gets to say so.
	if r.held() && (key != r.Handler || !r.Overdue) {
		return
	}
	j = s.editJob(key)
	if j.fannedOut() {
		s.gather(r, j)
		return
	}
	if !j.isItem() && r.Service == nil {
		if to, reason := s.judgeParents(r, j); to.ended() {
			s.end(r, j, to, reason)
			return
		}
		if reason := s.missingInput(r, j); reason != "" {
			s.end(r, j, failed, reason)
			return
		}
		if s.inputBytes(r, j) > spec.MaxRequestBytes {
			s.end(r, j, failed, fmt.Sprintf("its inputs pass the limit of %d MiB", spec.MaxRequestBytes>>20))
			return
		}
		if j.settings.Each != nil {
			s.fanOut(r, j)
			return
		}
	}
	if j.settings.Delay > 0 && r.Service == nil {
		s.delay(r, j, j.settings.Delay)
		return
	}
	s.begin(r, j)
}

// judgeParents returns the end that a job's ended parents condemn it to, or
// waiting if it may go on.
func (s *State) judgeParents(r *run, j *job) (phase, string) {
	var unsuccessful *job
	anyFailed := false
	for _, position := range j.Parents {
		parent := s.job(r, position)
		if parent.Phase == cancelled {
			return cancelled, fmt.Sprintf("its parent %s was cancelled", parent.ID)
		}
		if !parent.succeeded() && (unsuccessful == nil || !anyFailed && parent.Phase == failed) {
			unsuccessful, anyFailed = parent, parent.Phase == failed
		}
	}
	switch {
	case j.Key == r.Handler:
	case j.settings.When == spec.WhenSuccess && anyFailed:
		return skipped, fmt.Sprintf("its parent %s failed", unsuccessful.ID)
	case j.settings.When == spec.WhenSuccess && unsuccessful != nil:
		return skipped, fmt.Sprintf("its parent %s was skipped", unsuccessful.ID)
	case j.settings.When == spec.WhenFailure && !anyFailed:
		return skipped, "no parent failed"
	}
	return waiting, ""
}

func (s *State) delay(r *run, j *job, wait time.Duration) {
	s.move(r, j, delayed, func() { j.Until = s.after(wait) })
}

// begin does what a job is for, now that nothing holds it back.
func (s *State) begin(r *run, j *job) {
	switch {
	case j.settings.Type == spec.TypeGate:
		s.ask(r, j)
	case j.settings.Type == spec.TypeService && r.Service == nil:
		s.startService(r, j)
	default:
		s.move(r, j, queued, func() { j.Arrival = s.nextSerial() })
	}
}

// succeed completes a job whose work is done, or first asks for approval.
func (s *State) succeed(r *run, j *job) {
	if j.settings.Patience > 0 && !j.isItem() {
		s.ask(r, j)
		return
	}
	s.end(r, j, completed, "")
}
