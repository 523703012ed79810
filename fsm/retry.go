package fsm

import (
	"cmp"
	"iter"
	"slices"

	"github.com/titan/titan/fsm/plan"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// Retry resets an ended job, or the failed and cancelled jobs of the run if Job
// is empty, with all their descendants.
type Retry struct {
	Run string `msgpack:"run"`
	Job string `msgpack:"job,omitempty"`
	// Force retries even though a job with when: failure has run below.
	Force bool `msgpack:"force,omitempty"`
	// NoCache makes all the jobs run, although the cache holds their results.
	NoCache bool `msgpack:"no_cache,omitempty" format:"2"`
	// Latest first gives the run its workflow's newest revision, and also resets the
	// jobs that that adds or changes.
	Latest bool `msgpack:"latest,omitempty" format:"2"`
}

func (*Retry) kind() string { return "retry" }

func (op *Retry) perform(s *State, by caller) (Reply, error) {
	r, err := s.FindRun(by.tenant, op.Run)
	if err != nil {
		return Reply{}, err
	}
	// The cancel has passed down already, and a second one would not.
	if r.Parent != nil {
		if j := s.parentJob(r); j != nil && j.Killing {
			return Reply{}, spec.Errorf(spec.CodeConflict, "run %s is being stopped with job %s/%s: wait for it to end, then retry", r.ID, r.Parent.RunID, j.ID)
		}
	}
	if op.Latest {
		w, err := s.latestFor(r)
		switch {
		case op.Job != "":
			return Reply{}, spec.Errorf(spec.CodeInvalid, "only a whole run can be retried with the newest revision")
		case err != nil:
			return Reply{}, err
		case w != nil:
			if _, err := op.resetRevised(s.Clone(), r.Number, w, by); err != nil {
				return Reply{}, err
			}
			return op.resetRevised(s, r.Number, w, by)
		}
	}
	tops, err := op.tops(s, r)
	if err != nil {
		return Reply{}, err
	}
	return op.reset(s, r, tops, by)
}

// resetRevised may refuse after it has changed the state.
func (op *Retry) resetRevised(s *State, run uint64, w *record.Workflow, by caller) (Reply, error) {
	r := s.editRun(run)
	broken, nothingBroken := op.tops(s, r)
	positions, err := s.revise(r, w)
	if err != nil {
		return Reply{}, err
	}
	for _, j := range broken {
		positions = append(positions, j.Key.Position())
	}
	if len(positions) == 0 {
		return Reply{}, spec.Errorf(spec.CodeConflict, "%v, and revision %d changes none of its jobs", nothingBroken, w.Revision)
	}
	var tops []*record.Job
	for _, position := range positions {
		if j := s.JobAt(r, position); j != nil {
			tops = append(tops, j)
		}
	}
	// The revision may have dropped all that was broken.
	s.emptied = append(s.emptied, run)
	return op.reset(s, r, tops, by)
}

// reset checks everything before it changes anything.
func (op *Retry) reset(s *State, r *record.Run, tops []*record.Job, by caller) (Reply, error) {
	below := s.descendants(r, tops)
	jobs := union(r, tops, below)
	handler, _ := s.jobs.Get(r.Handler)
	if slices.Contains(jobs, handler) {
		handler = nil
	}
	// The rest of those below need no more than their reset.
	below = slices.DeleteFunc(below, func(j *record.Job) bool {
		return j.Settings.When != spec.WhenFailure && j.Settings.Workflow == "" && j.Settings.Each == nil
	})
	if err := op.check(s, r, jobs, below, handler); err != nil {
		return Reply{}, err
	}

	r = s.editRun(r.Number)
	// To repeat on_failure alone does not undo the deadline that called for it.
	overdue := r.Overdue && len(tops) > 0 && tops[0].Key == r.Handler
	wasEnded, cancel := r.State.Ended(), unnotedCancel(r)
	s.changeRun(r, func() {
		if (wasEnded || r.Overdue) && !overdue {
			r.Deadline = 0
		}
		if wasEnded {
			r.LateAt, r.Late, r.TriggerError = 0, false, ""
		}
		if wasEnded && s.Format >= 2 {
			r.ReopenedAt = s.Now
		}
		r.State, r.EndedAt, r.Overdue, r.Cancelled, r.CancelledBy = spec.RunRunning, 0, overdue, false, ""
	})
	if cancel != nil {
		s.noteOnRun(r, cancel)
	}
	asked := &record.Intervention{Action: record.ActionRetried, By: by.name, At: s.Now, Job: op.Job}
	s.noteOnRun(r, asked)
	if handler != nil {
		s.dropJobLogs(r, handler)
		s.removeJob(r, handler)
		r.Handler = 0
	}
	// To retry a job that has a result is to ask for another.
	repeated := slices.DeleteFunc(slices.Clone(tops), func(j *record.Job) bool { return j.Phase != record.Completed && j.Caching().From == "" })
	if op.NoCache {
		repeated = jobs
	}
	op.resetEach(s, r, jobs, asked)
	for _, j := range repeated {
		skipCache(s.editJob(j.Key))
	}
	// A new result above a job may change its list, or the params of its child.
	for _, j := range below {
		if j.Settings.Workflow != "" && !j.IsItem() {
			s.editJob(j.Key).EditDetails().Child = 0
		}
		if j.FannedOut() {
			s.dropItems(r, s.editJob(j.Key))
		}
	}
	if r.Held() || r.TimeLimit > 0 && r.Deadline == 0 || r.Expect > 0 && r.LateAt == 0 {
		s.acquire(r)
	}
	return Reply{Run: r.ID, Jobs: len(jobs)}, nil
}

// union returns the jobs of two lists once each, in order of position.
func union(r *record.Run, tops, below []*record.Job) []*record.Job {
	seen := newPositionSet(r)
	jobs := make([]*record.Job, 0, max(len(tops), len(below)))
	for _, list := range [][]*record.Job{tops, below} {
		for _, j := range list {
			if seen.add(j.Key.Position()) {
				jobs = append(jobs, j)
			}
		}
	}
	slices.SortFunc(jobs, func(a, b *record.Job) int { return cmp.Compare(a.Key, b.Key) })
	return jobs
}

// resetEach lets jobs that were alike, as those of a cancelled run are, share their new details.
func (op *Retry) resetEach(s *State, r *record.Run, jobs []*record.Job, asked *record.Intervention) {
	type likeness struct {
		detail   *record.Detail
		settings *plan.Settings
		phase    record.Phase
		since    int64
		attempt  int
	}
	s.unblocked = slices.Grow(s.unblocked, len(jobs))
	var last likeness
	var reset *record.Detail
	for _, j := range jobs {
		j = s.editJob(j.Key)
		was := likeness{j.Detail, j.Settings, j.Phase, j.Since, j.NextAttemptNumber()}
		if was == last {
			s.reopenJob(r, j, reset)
			continue
		}
		s.noteRetry(r, j, asked)
		kindOf(r, j).retry(s, r, j)
		if j.Settings.Workflow != "" {
			j.EditDetails().Retried = &record.Retried{By: asked.By, Force: op.Force, Latest: op.Latest}
		}
		last, reset = was, j.Detail
	}
}

// tops returns the jobs that the retry starts from.
func (op *Retry) tops(s *State, r *record.Run) ([]*record.Job, error) {
	broken := func(j *record.Job) bool {
		return j.Phase == record.Cancelled || j.Phase == record.Failed && !j.Settings.AllowFailure
	}
	var tops []*record.Job
	if op.Job == "" {
		if r.Counts[record.Running] > 0 {
			if err := checkNotDying(s.JobsOf(r)); err != nil {
				return nil, err
			}
		}
		tops = make([]*record.Job, 0, r.Counts[record.Failed]+r.Counts[record.Cancelled])
		for j := range s.JobsOf(r) {
			if broken(j) && j.Key != r.Handler {
				tops = append(tops, j)
			}
		}
		if len(tops) == 0 {
			return nil, spec.Errorf(spec.CodeConflict, "run %s has no failed or cancelled job to retry", r.ID)
		}
	} else {
		j, err := s.FindJob(r, op.Job)
		if err != nil {
			return nil, err
		}
		if !j.Phase.Ended() {
			return nil, spec.Errorf(spec.CodeConflict, "job %s is %s: only a job that has ended can be retried", j.ID, j.Phase.State())
		}
		if err := checkNotDying(s.ItemsOf(r, j)); err != nil {
			return nil, err
		}
		tops = append(tops, j)
		// The items that fail_fast cancelled go on with the one that failed.
		if j.IsItem() && s.groupOf(j).Details().FailedFast {
			if err := checkNotDying(s.ItemsOf(r, s.groupOf(j))); err != nil {
				return nil, err
			}
			for item := range s.ItemsOf(r, s.groupOf(j)) {
				if item != j && item.Phase == record.Cancelled {
					tops = append(tops, item)
				}
			}
		}
		// An each job resumes from its broken items, or else repeats them all.
		resume := j.Details().Pending > 0 || slices.ContainsFunc(slices.Collect(s.ItemsOf(r, j)), broken)
		for item := range s.ItemsOf(r, j) {
			if !resume || broken(item) {
				tops = append(tops, item)
			}
		}
	}
	groups := map[record.JobKey]bool{}
	for _, j := range tops {
		if key := j.Details().Group; key != 0 && !groups[key] {
			groups[key] = true
			group, _ := s.jobs.Get(key)
			tops = append(tops, group)
		}
	}
	return tops, nil
}

// checkNotDying refuses a retry that would miss a job which is about to end cancelled.
func checkNotDying(jobs iter.Seq[*record.Job]) error {
	for j := range jobs {
		if j.Killing {
			return spec.Errorf(spec.CodeConflict, "job %s is still being killed: wait for it to end, then retry", j.ID)
		}
	}
	return nil
}

func (op *Retry) check(s *State, r *record.Run, jobs, below []*record.Job, handler *record.Job) error {
	if handler != nil && handler.Phase == record.Running {
		return spec.Errorf(spec.CodeConflict, "job %s is running: wait for it or cancel it, then retry", handler.ID)
	}
	if r.Counts[record.Running] > 0 {
		if i := slices.IndexFunc(jobs, func(j *record.Job) bool { return j.Phase == record.Running }); i >= 0 {
			return spec.Errorf(spec.CodeConflict, "job %s, which the retry would reset, is running: wait for it or cancel it, then retry", jobs[i].ID)
		}
	}
	for _, j := range below {
		if j.Settings.When == spec.WhenFailure && j.HasRun() && !op.Force {
			return spec.Errorf(spec.CodeConflict, "job %s (when: failure) has already run and may have undone earlier work: retry with --force to go on anyway", j.ID)
		}
	}
	return s.checkRetryRoom(jobs, below)
}
