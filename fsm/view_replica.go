package fsm

import "github.com/titan/titan/spec"

// ReplicaAttempts returns those of one replica of a live service, oldest first.
// A replica keeps its own, whatever becomes of the run that started it.
func (s *State) ReplicaAttempts(tenant, name string, index int) ([]spec.Attempt, error) {
	named, err := s.findService(tenant, name)
	if err != nil {
		return nil, err
	}
	hidden := s.run(named.Replicas)
	if hidden == nil {
		return nil, spec.Errorf(spec.CodeNotFound, "service %s is stopped; its logs are those of job %s/%s", name, named.Run, named.Job)
	}
	if count := int(hidden.NextPosition); index < 0 || index >= count {
		return nil, spec.Errorf(spec.CodeNotFound, "service %s has no replica %d; its last is %d", name, index, count-1)
	}
	replica := s.job(hidden, int32(index))
	attempts := make([]spec.Attempt, len(replica.Attempts))
	for i := range attempts {
		attempts[i] = replica.Attempts[i].status()
	}
	return attempts, nil
}

// ServiceAttempt finds an attempt of a service job among those of its replicas.
// The job's own list is shared, so one replica's restarts push another's out.
func (s *State) ServiceAttempt(tenant, runID, id string, number int) (spec.Attempt, bool) {
	r, err := s.findRun(tenant, runID)
	if err != nil {
		return spec.Attempt{}, false
	}
	j, err := s.findJob(r, id)
	if err != nil || s.run(j.detail().Service) == nil {
		return spec.Attempt{}, false
	}
	for replica := range s.jobsOf(s.run(j.detail().Service)) {
		for i := range replica.Attempts {
			if replica.Attempts[i].Number == number {
				return replica.Attempts[i].status(), true
			}
		}
	}
	return spec.Attempt{}, false
}
