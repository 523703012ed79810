package fsm

import (
	"fmt"
	"slices"

	"github.com/titan/titan/fsm/record"
)

// Cancel cancels a job with all its descendants, or the whole run if Job is empty.
type Cancel struct {
	Run string `msgpack:"run"`
	Job string `msgpack:"job,omitempty"`
}

func (*Cancel) kind() string { return "cancel" }

func (op *Cancel) perform(s *State, by caller) (Reply, error) {
	r, err := s.FindRun(by.tenant, op.Run)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Run: r.ID}
	asked := &record.Intervention{Action: record.ActionCancelled, By: by.name, At: s.Now, Job: op.Job}
	if op.Job == "" {
		if !r.State.Ended() {
			reply.Created = !r.Cancelled && s.Format >= 2
			reply.Jobs = s.cancelRun(s.editRun(r.Number), asked)
		}
		return reply, nil
	}
	j, err := s.FindJob(r, op.Job)
	if err != nil {
		return Reply{}, err
	}
	if j.IsItem() && j.Phase.Ended() {
		return reply, nil
	}
	r = s.editRun(r.Number)
	top := j
	if j.IsItem() {
		top, _ = s.jobs.Get(j.Details().Group)
	}
	own := slices.AppendSeq([]*record.Job{j}, s.ItemsOf(r, j))
	below := s.descendants(r, []*record.Job{top})
	reply.Jobs = s.cancel(r, keysOf(own), "it was cancelled", asked) + s.cancel(r, keysOf(below), fmt.Sprintf("its ancestor %s was cancelled", j.ID), asked)
	if reply.Jobs > 0 {
		s.noteOnRun(r, asked)
	}
	return reply, nil
}

// cancelRun stops an open run, and returns how many jobs that stopped.
func (s *State) cancelRun(r *record.Run, asked *record.Intervention) int {
	if !r.Cancelled {
		r.Cancelled, r.CancelledBy = true, asked.By
		s.noteOnRun(r, asked)
	}
	return s.cancel(r, s.jobKeys(r), "the run was cancelled", asked)
}

// descendants returns each job below the given ones once, with its items.
func (s *State) descendants(r *record.Run, tops []*record.Job) []*record.Job {
	seen := newPositionSet(r)
	below := make([]*record.Job, 0, len(tops))
	visit := func(parent *record.Job) {
		for _, position := range parent.Children {
			if seen.add(position) {
				child := s.JobAt(r, position)
				below = append(below, child)
				if child.FannedOut() {
					below = slices.AppendSeq(below, s.ItemsOf(r, child))
				}
			}
		}
	}
	for _, top := range tops {
		visit(top)
	}
	for i := 0; i < len(below); i++ {
		visit(below[i])
	}
	return below
}

// cancel stops those of the jobs that are open, and returns how many those were.
// asked is nil if no caller did.
func (s *State) cancel(r *record.Run, jobs []record.JobKey, reason string, asked *record.Intervention) int {
	// Jobs that had the same details go on sharing them.
	var before, after *record.Detail
	note := func(j *record.Job) {
		if after == nil || j.Detail != before {
			before, after = j.Detail, new(*j.Details())
			after.Reason, after.CancelledBy = reason, ""
			if asked != nil {
				after.CancelledBy = asked.By
				s.addIntervention(after, asked)
			}
		}
		j.Detail = after
	}
	stopped := 0
	s.unblocked = slices.Grow(s.unblocked, len(jobs))
	for _, key := range jobs {
		if s.jobs.Ended(key) {
			continue
		}
		j := s.editJob(key)
		if j.Killing {
			continue
		}
		stopped++
		if j.Phase != record.Running {
			s.move(r, j, record.Cancelled, func() { note(j) })
			continue
		}
		s.indexLoad(r, j, leave)
		note(j)
		s.indexLoad(r, j, enter)
		s.kill(r, j)
	}
	return stopped
}

// kill asks for the end of a running job, which keeps its phase until then.
func (s *State) kill(r *record.Run, j *record.Job) {
	j.Killing = true
	r.Revision++
	kindOf(r, j).kill(s, r, j)
}

// expireRun fails a run at its deadline. Its on_failure job still gets to run.
func (s *State) expireRun(r *record.Run) {
	s.changeRun(r, func() { r.Overdue = true })
	jobs := slices.DeleteFunc(s.jobKeys(r), func(key record.JobKey) bool { return key == r.Handler })
	s.cancel(r, jobs, fmt.Sprintf("the run passed its deadline of %s", r.TimeLimit), nil)
	s.unblocked = append(s.unblocked, r.Handler)
}

// OverdueReason is empty unless a run has passed its deadline.
func OverdueReason(r *record.Run) string {
	return either(r.Overdue, fmt.Sprintf("it passed its deadline of %s", r.TimeLimit), "")
}
