package fsm

import "github.com/titan/titan/fsm/record"

// parentJob returns the job that started a run, unless it was pruned or reset.
func (s *State) parentJob(child *record.Run) *record.Job {
	j, ok := s.jobs.Get(child.Parent.Job)
	if !ok || j.Details().Child != child.Number {
		return nil
	}
	return j
}

// editParentJob returns what owner does, with its run, for changing.
func (s *State) editParentJob(child *record.Run) (*record.Run, *record.Job) {
	j := s.parentJob(child)
	if j == nil {
		return nil, nil
	}
	r := s.editRun(j.Key.Run())
	r.Revision++
	return r, s.editJob(j.Key)
}
