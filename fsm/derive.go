package fsm

import "fmt"

// derive works out, from the stored fields alone, every index and every
// unexported field of the records. No clone may share those records.
func (s *State) derive() error {
	s.indexes = newIndexes()
	for _, t := range s.tenants.Values() {
		*t = tenant{Name: t.Name, Ended: t.Ended, generation: s.generation}
	}
	for _, b := range s.bundles.Values() {
		s.indexBundle(b, enter)
	}
	for _, w := range s.workflows.Values() {
		if err := s.checkScripts(tenantOf(w.Key), w.Plan); err != nil {
			return fmt.Errorf("workflow %s: %w", w.Key, err)
		}
		s.useBundle(tenantOf(w.Key), w.Plan.Bundle, enter)
		s.workflowBytes += w.bytes()
	}
	jobs := 0
	for _, r := range s.runs.Values() {
		if err := s.deriveRun(r); err != nil {
			return fmt.Errorf("run %s: %w", r.ID, err)
		}
		jobs += r.counts.total()
	}
	if jobs != s.jobs.Len() {
		return fmt.Errorf("%d jobs belong to no run", s.jobs.Len()-jobs)
	}
	for _, v := range s.values.Values() {
		s.indexValue(v, enter)
	}
	for _, t := range s.tokens.Values() {
		s.tokenHashes.Set(t.Hash, t.Name)
	}
	for _, o := range s.outcomes.Values() {
		s.requestIDs.Set(o.Request, o.Serial)
	}
	return nil
}

func (s *State) deriveRun(r *run) error {
	r.counts, r.dead, r.generation = counts{}, 0, s.generation
	r.load, r.secrets = runLoad{}, nil
	s.indexContent(r)
	for j := range s.jobsOf(r) {
		if int(j.Settings) >= len(r.Settings) || j.Phase >= phases {
			return fmt.Errorf("job %s has unknown settings or an unknown state", j.ID)
		}
		j.settings, j.children, j.unmet, j.generation = r.Settings[j.Settings], nil, 0, s.generation
		j.feeds = false
		s.jobIDs.Set(jobName{id: j.ID, key: j.Key})
		s.indexJob(r, j, enter)
	}
	for j := range s.jobsOf(r) {
		for _, position := range j.Parents {
			parent := s.job(r, position)
			if parent == nil {
				return fmt.Errorf("job %s lacks a parent", j.ID)
			}
			s.link(r, parent, j)
		}
		if j.fannedOut() {
			for item := range s.itemsOf(r, j) {
				if !item.Phase.ended() {
					j.unmet++
				}
			}
		}
	}
	for _, hash := range r.Bundles {
		if _, ok := s.bundles.Get(scoped(r.Tenant, hash)); !ok {
			return fmt.Errorf("its shipped files %s are missing", hash)
		}
	}
	s.indexRunName(r, enter)
	s.indexRunState(r, enter)
	return nil
}
