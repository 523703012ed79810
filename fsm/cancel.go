package fsm

import (
	"fmt"
	"slices"
)

// Cancel cancels a job with all its descendants, or the whole run if Job is empty.
type Cancel struct {
	Run string `msgpack:"run"`
	Job string `msgpack:"job,omitempty"`
}

func (*Cancel) kind() string { return "cancel" }

func (op *Cancel) perform(s *State, by caller) (Reply, error) {
	r, err := s.findRun(by.tenant, op.Run)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Run: r.ID}
	if op.Job == "" {
		if !r.State.Ended() {
			r = s.editRun(r.Number)
			if !r.Cancelled {
				r.Cancelled, r.CancelledBy = true, by.name
			}
			reply.Jobs = s.cancel(r, slices.Collect(s.jobsOf(r)), "the run was cancelled", by.name)
		}
		return reply, nil
	}
	j, err := s.findJob(r, op.Job)
	if err != nil {
		return Reply{}, err
	}
	if j.isItem() && j.Phase.ended() {
		return reply, nil
	}
	r = s.editRun(r.Number)
	top := j
	if j.isItem() {
		top, _ = s.jobs.Get(j.detail().Group)
	}
	own := slices.AppendSeq([]*job{j}, s.itemsOf(r, j))
	below := s.descendants(r, []*job{top})
	reply.Jobs = s.cancel(r, own, "it was cancelled", by.name) + s.cancel(r, below, fmt.Sprintf("its ancestor %s was cancelled", j.ID), by.name)
	return reply, nil
}

// descendants returns each job below the given ones once, with its items.
func (s *State) descendants(r *run, tops []*job) []*job {
	seen := map[int32]bool{}
	var below []*job
	visit := func(parent *job) {
		for _, position := range parent.children {
			if !seen[position] {
				seen[position] = true
				child := s.job(r, position)
				below = append(below, child)
				if child.fannedOut() {
					below = slices.AppendSeq(below, s.itemsOf(r, child))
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
func (s *State) cancel(r *run, jobs []*job, reason, by string) int {
	stopped := 0
	for _, j := range jobs {
		if j.Phase.ended() {
			continue
		}
		j = s.editJob(j.Key)
		if j.Killing {
			continue
		}
		stopped++
		d := j.amend()
		d.Reason, d.CancelledBy = reason, by
		if j.Phase != running {
			s.end(r, j, cancelled, reason)
			continue
		}
		s.kill(r, j)
	}
	return stopped
}

// kill asks for the end of a running job, which keeps its phase until then.
func (s *State) kill(r *run, j *job) {
	j.Killing = true
	r.Revision++
	if j.Fence == 0 {
		s.stopService(j.detail().Service, j.detail().Reason)
	} else if s.effects != nil {
		s.effects.Kills = append(s.effects.Kills, describe(r, j))
	}
}

// overrun fails a run at its deadline. Its on_failure job still gets to run.
func (s *State) overrun(r *run) {
	s.changeRun(r, func() { r.Overdue = true })
	jobs := slices.DeleteFunc(slices.Collect(s.jobsOf(r)), func(j *job) bool { return j.Key == r.Handler })
	s.cancel(r, jobs, fmt.Sprintf("the run passed its deadline of %s", r.Allowance), "")
	s.unblocked = append(s.unblocked, r.Handler)
}
