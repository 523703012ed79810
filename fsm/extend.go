package fsm

import (
	"slices"

	"github.com/titan/titan/spec"
)

// maxAncestorVisits bounds the search that proves the inputs of late jobs to
// come from their ancestors.
const maxAncestorVisits = 5_000_000

type extend struct {
	Run  string `msgpack:"run"`
	Plan *plan  `msgpack:"plan"`
}

// NewExtend returns the request to add the jobs of a valid fragment to a run.
// They see the run's environment and params, and then the fragment's.
func NewExtend(run string, w *spec.Workflow, params map[string]string, bundle string) (Op, error) {
	if w.Deadline != 0 || w.OnFailure != nil || w.Concurrency != nil {
		return nil, spec.Errorf(spec.CodeInvalid, "deadline, on_failure and concurrency belong to a whole run, so jobs that join one cannot set them")
	}
	p := outline(w, bundle)
	bound, err := p.bind(pairs(params))
	if err != nil {
		return nil, err
	}
	if err := p.compile(w, slices.Concat(p.Env, bound), true); err != nil {
		return nil, err
	}
	shared, err := digest("extend", w.Defaults, p.Env, bound, bundle)
	if err != nil {
		return nil, err
	}
	for i := range p.Jobs {
		if p.Jobs[i].Digest, err = digest(shared, &w.Jobs[i]); err != nil {
			return nil, err
		}
	}
	p.Env, p.Params = nil, nil
	return &extend{Run: run, Plan: p}, nil
}

func (*extend) kind() string { return "extend" }

func (op *extend) perform(s *State, by caller) (Reply, error) {
	r, err := s.findRun(by.tenant, op.Run)
	if err != nil {
		return Reply{}, err
	}
	jobs, err := op.newJobs(s, r)
	if err != nil || len(jobs) == 0 {
		return Reply{Run: r.ID}, err
	}
	if err := op.check(s, r, jobs); err != nil {
		return Reply{}, err
	}

	r = s.editRun(r.Number)
	if hash := op.Plan.Bundle; hash != "" && !slices.Contains(r.Bundles, hash) {
		r.Bundles = append(r.Bundles, hash)
		s.useBundle(r.Tenant, hash, enter)
	}
	// A fragment may repeat jobs, and the run has their settings already.
	stored := map[int32]int32{}
	for _, j := range jobs {
		if _, ok := stored[j.Settings]; !ok {
			stored[j.Settings] = int32(len(r.Settings))
			r.Settings = append(r.Settings, op.Plan.Settings[j.Settings])
		}
		j.Settings = stored[j.Settings]
		s.addJob(r, j)
	}
	s.indexSettings(r, r.Settings[len(r.Settings)-len(stored):])
	for _, j := range jobs {
		r.enrol(j)
		for _, position := range j.Parents {
			s.link(r, s.editJob(jobKey(r.Number, position)), j)
		}
		s.unblocked = append(s.unblocked, j.Key)
	}
	return Reply{Run: r.ID, Created: true, Jobs: len(jobs)}, nil
}

// newJobs returns the jobs that the run does not have yet, with their parents
// at the positions that they will have in it.
func (op *extend) newJobs(s *State, r *run) ([]*job, error) {
	var jobs []*job
	positions := make([]int32, len(op.Plan.Jobs))
	for i := range op.Plan.Jobs {
		planned := &op.Plan.Jobs[i]
		existing := s.jobByID(r, planned.ID)
		switch {
		case existing != nil && existing.detail().Digest == planned.Digest:
			positions[i] = existing.Key.position()
		case existing != nil || r.OnFailure != nil && r.OnFailure.ID == planned.ID:
			return nil, spec.Errorf(spec.CodeConflict, "run %s already has a different job %s: choose another id", r.ID, planned.ID)
		default:
			positions[i] = r.NextPosition + int32(len(jobs))
			jobs = append(jobs, &job{ID: planned.ID, Argv: planned.Argv, Settings: planned.Settings, Detail: &detail{Digest: planned.Digest}})
		}
	}
	for i := range op.Plan.Jobs {
		if positions[i] < r.NextPosition {
			continue
		}
		planned, j := &op.Plan.Jobs[i], jobs[positions[i]-r.NextPosition]
		for _, parent := range planned.Parents {
			j.Parents = append(j.Parents, positions[parent])
		}
		for _, id := range planned.Outside {
			parent := s.jobByID(r, id)
			if parent == nil {
				return nil, spec.Errorf(spec.CodeInvalid, "job %s depends on %s, which is neither in the file nor in run %s", j.ID, id, r.ID)
			}
			// A retry can remove these two kinds of job again.
			if parent.isItem() || parent.Key == r.Handler {
				return nil, spec.Errorf(spec.CodeInvalid, "job %s depends on %s, but an item of an each job or on_failure cannot be a parent", j.ID, id)
			}
			j.Parents = append(j.Parents, parent.Key.position())
		}
		slices.Sort(j.Parents)
	}
	return jobs, nil
}

func (op *extend) check(s *State, r *run, jobs []*job) error {
	edges, weight := r.Edges, 0
	for _, j := range jobs {
		edges += len(j.Parents)
		weight += op.Plan.Settings[j.Settings].weight()
	}
	switch {
	case r.State.Ended():
		return spec.Errorf(spec.CodeConflict, "run %s has ended (%s), so no job can join it", r.ID, r.State)
	case r.Cancelled || r.Overdue:
		return spec.Errorf(spec.CodeConflict, "run %s is being stopped, so no job can join it", r.ID)
	case r.counts.total()+weight > spec.MaxRunJobs || int(r.NextPosition)+weight >= maxPosition:
		return spec.Errorf(spec.CodeTooLarge, "%d more jobs would take run %s past the limit of %d", weight, r.ID, spec.MaxRunJobs)
	case edges > spec.MaxRunEdges:
		return spec.Errorf(spec.CodeTooLarge, "run %s would have %d edges, and the limit is %d", r.ID, edges, spec.MaxRunEdges)
	}
	if err := s.checkPlan(r.Tenant, op.Plan); err != nil {
		return err
	}
	if err := op.checkInputs(s, r, jobs); err != nil {
		return err
	}
	return s.checkRoom(weight)
}

// checkInputs refuses an input from a job that is no ancestor. Validation could
// not, because it did not know the run.
func (op *extend) checkInputs(s *State, r *run, jobs []*job) error {
	at := func(position int32) *job {
		if position >= r.NextPosition {
			return jobs[position-r.NextPosition]
		}
		return s.job(r, position)
	}
	visits := 0
	for _, j := range jobs {
		for _, in := range op.Plan.Settings[j.Settings].sources() {
			seen := map[int32]bool{}
			frontier, found := slices.Clone(j.Parents), false
			for ; len(frontier) > 0 && !found; frontier = frontier[1:] {
				if position := frontier[0]; !seen[position] {
					seen[position] = true
					ancestor := at(position)
					found = ancestor.ID == in.Job
					if !found {
						frontier = append(frontier, ancestor.Parents...)
					}
				}
				visits++
			}
			if !found {
				return spec.Errorf(spec.CodeInvalid, "job %s reads %s.%s, but %s is not one of its ancestors: add it to depends_on", j.ID, in.Job, in.Key, in.Job)
			}
			if visits > maxAncestorVisits {
				return spec.Errorf(spec.CodeTooLarge, "checking the inputs passed the limit of %d steps: add fewer jobs at a time", maxAncestorVisits)
			}
		}
	}
	return nil
}
