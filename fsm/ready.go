package fsm

import (
	"fmt"
	"time"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// settle follows the consequences of a command to their end: jobs whose last
// parent has ended go on, runs without an open job end, and fan-outs take the room
// that is left after that.
func (s *State) settle() {
	s.advance()
	for s.feedFanOuts() {
		s.advance()
	}
}

func (s *State) advance() {
	jobs, runs := 0, 0
	for jobs < len(s.unblocked) || runs < len(s.emptied) {
		if jobs < len(s.unblocked) {
			s.unblock(s.unblocked[jobs])
			jobs++
			continue
		}
		if r := s.RunAt(s.emptied[runs]); r != nil && !r.State.Ended() && r.Counts.Open() == 0 {
			s.endRun(s.editRun(r.Number))
		}
		runs++
	}
	s.unblocked, s.emptied = s.unblocked[:0], s.emptied[:0]
}

// unblock takes a job out of the waiting room, if nothing keeps it there.
func (s *State) unblock(key record.JobKey) {
	j, ok := s.jobs.Get(key)
	if !ok || j.Phase != record.Waiting || j.Unmet > 0 {
		return
	}
	r := s.editRun(key.Run())
	// A run that passed its deadline while it waited still gets to say so.
	if r.Held() && (key != r.Handler || !r.Overdue) {
		return
	}
	j = s.editJob(key)
	kindOf(r, j).unblock(s, r, j)
}

// checkParents returns the end that a job's ended parents condemn it to, or
// waiting if it may go on.
func (s *State) checkParents(r *record.Run, j *record.Job) (record.Phase, string) {
	var unsuccessful *record.Job
	anyFailed := false
	for _, position := range j.Parents {
		parent := s.JobAt(r, position)
		if parent.Phase == record.Cancelled {
			return record.Cancelled, fmt.Sprintf("its parent %s was cancelled", parent.ID)
		}
		if !parent.Succeeded() && (unsuccessful == nil || !anyFailed && parent.Phase == record.Failed) {
			unsuccessful, anyFailed = parent, parent.Phase == record.Failed
		}
	}
	switch {
	case j.Key == r.Handler:
	case j.Settings.When == spec.WhenSuccess && anyFailed:
		return record.Skipped, fmt.Sprintf("its parent %s failed", unsuccessful.ID)
	case j.Settings.When == spec.WhenSuccess && unsuccessful != nil:
		return record.Skipped, fmt.Sprintf("its parent %s was skipped", unsuccessful.ID)
	case j.Settings.When == spec.WhenFailure && !anyFailed:
		return record.Skipped, "no parent failed"
	}
	return record.Waiting, ""
}

func (s *State) delay(r *record.Run, j *record.Job, wait time.Duration) {
	s.move(r, j, record.Delayed, func() { j.Until = s.after(wait) })
}

func (s *State) begin(r *record.Run, j *record.Job) { kindOf(r, j).begin(s, r, j) }

// succeed completes a job whose work is done, or first asks for approval.
func (s *State) succeed(r *record.Run, j *record.Job) {
	if j.Settings.ApprovalTimeout > 0 && !j.IsItem() {
		s.awaitApproval(r, j)
		return
	}
	s.end(r, j, record.Completed, "")
}
