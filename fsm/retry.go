package fsm

import (
	"iter"
	"slices"

	"github.com/titan/titan/spec"
)

// Retry resets an ended job, or the failed and cancelled jobs of the run if Job
// is empty, with all their descendants.
type Retry struct {
	Run string `msgpack:"run"`
	Job string `msgpack:"job,omitempty"`
	// Force retries even though a job with when: failure has run below.
	Force bool `msgpack:"force,omitempty"`
}

func (*Retry) kind() string { return "retry" }

func (op *Retry) perform(s *State, by caller) (Reply, error) {
	r, err := s.findRun(by.tenant, op.Run)
	if err != nil {
		return Reply{}, err
	}
	tops, err := op.tops(s, r)
	if err != nil {
		return Reply{}, err
	}
	below := s.descendants(r, tops)
	jobs := slices.Concat(tops, below)
	slices.SortFunc(jobs, func(a, b *job) int { return int(a.Key.position() - b.Key.position()) })
	jobs = slices.Compact(jobs)
	handler, _ := s.jobs.Get(r.Handler)
	if slices.Contains(jobs, handler) {
		handler = nil
	}
	if err := op.check(s, jobs, below, handler); err != nil {
		return Reply{}, err
	}

	r = s.editRun(r.Number)
	// To repeat on_failure alone does not undo the deadline that called for it.
	overdue := r.Overdue && tops[0].Key == r.Handler
	wasEnded := r.State.Ended()
	s.changeRun(r, func() {
		if (wasEnded || r.Overdue) && !overdue {
			r.Deadline = 0
		}
		r.State, r.EndedAt, r.Overdue, r.Cancelled, r.CancelledBy = spec.RunRunning, 0, overdue, false, ""
	})
	if handler != nil {
		s.removeJob(r, handler)
		r.Handler = 0
	}
	for _, j := range jobs {
		s.reset(r, s.editJob(j.Key))
	}
	// A new result above an each job may change its list.
	for _, j := range below {
		if j.fannedOut() {
			s.dropItems(r, s.editJob(j.Key))
		}
	}
	if r.held() || r.Allowance > 0 && r.Deadline == 0 {
		s.acquire(r)
	}
	return Reply{Run: r.ID, Jobs: len(jobs)}, nil
}

// tops returns the jobs that the retry starts from.
func (op *Retry) tops(s *State, r *run) ([]*job, error) {
	broken := func(j *job) bool { return j.Phase == cancelled || j.Phase == failed && !j.settings.AllowFailure }
	var tops []*job
	if op.Job == "" {
		if err := checkNotDying(s.jobsOf(r)); err != nil {
			return nil, err
		}
		for j := range s.jobsOf(r) {
			if broken(j) && j.Key != r.Handler {
				tops = append(tops, j)
			}
		}
		if len(tops) == 0 {
			return nil, spec.Errorf(spec.CodeConflict, "run %s has no failed or cancelled job to retry", r.ID)
		}
	} else {
		j, err := s.findJob(r, op.Job)
		if err != nil {
			return nil, err
		}
		if !j.Phase.ended() {
			return nil, spec.Errorf(spec.CodeConflict, "job %s is %s: only a job that has ended can be retried", j.ID, j.Phase.state())
		}
		if err := checkNotDying(s.itemsOf(r, j)); err != nil {
			return nil, err
		}
		tops = append(tops, j)
		// An each job resumes from its broken items, or else repeats them all.
		resume := slices.ContainsFunc(slices.Collect(s.itemsOf(r, j)), broken)
		for item := range s.itemsOf(r, j) {
			if !resume || broken(item) {
				tops = append(tops, item)
			}
		}
	}
	groups := map[JobKey]bool{}
	for _, j := range tops {
		if key := j.detail().Group; key != 0 && !groups[key] {
			groups[key] = true
			group, _ := s.jobs.Get(key)
			tops = append(tops, group)
		}
	}
	return tops, nil
}

// checkNotDying refuses a retry that would miss a job which is about to end cancelled.
func checkNotDying(jobs iter.Seq[*job]) error {
	for j := range jobs {
		if j.Killing {
			return spec.Errorf(spec.CodeConflict, "job %s is still being killed: wait for it to end, then retry", j.ID)
		}
	}
	return nil
}

func (op *Retry) check(s *State, jobs, below []*job, handler *job) error {
	if handler != nil && handler.Phase == running {
		return spec.Errorf(spec.CodeConflict, "job %s is running: wait for it or cancel it, then retry", handler.ID)
	}
	reopened := 0
	for _, j := range jobs {
		if j.Phase == running {
			return spec.Errorf(spec.CodeConflict, "job %s, which the retry would reset, is running: wait for it or cancel it, then retry", j.ID)
		}
		if j.Phase.ended() {
			reopened++
		}
	}
	for _, j := range below {
		if j.settings.When == spec.WhenFailure && j.hasRun() && !op.Force {
			return spec.Errorf(spec.CodeConflict, "job %s (when: failure) has already run and may have undone earlier work: retry with --force to go on anyway", j.ID)
		}
	}
	return s.checkRoom(reopened)
}

// hasRun reports whether, since it was last reset, the job has had an attempt or
// has let its children go on, as an approved gate does.
func (j *job) hasRun() bool {
	last := j.lastAttempt()
	return j.Phase == completed || last != nil && last.Number > j.detail().ResetAfter
}

// reset puts a job back in the waiting room. It keeps its place in the graph
// and the record of its attempts.
func (s *State) reset(r *run, j *job) {
	s.move(r, j, waiting, func() {
		d := j.detail()
		j.Detail = &detail{
			Digest: d.Digest, FirstItem: d.FirstItem, Items: d.Items, Group: d.Group, Item: d.Item,
			ResetAfter: j.nextAttemptNumber() - 1,
		}
	})
	s.unblocked = append(s.unblocked, j.Key)
}
