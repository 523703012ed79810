package fsm

import (
	"strings"

	"github.com/titan/titan/spec"
)

// Services lists a tenant's services. A stopped one stays as long as its run.
func (s *State) Services(tenant string, p Paging) (spec.Page[spec.ServiceStatus], error) {
	v := s.viewer()
	return listByName(s.services, scoped(tenant, ""), p, func(named *service) (spec.ServiceStatus, bool) {
		return v.service(named), true
	})
}

func (v viewer) service(named *service) spec.ServiceStatus {
	_, name, _ := strings.Cut(named.Key, "/")
	status := spec.ServiceStatus{
		Name: name, Run: named.Run, Job: named.Job, Port: named.Port, State: spec.ServiceStopped, Replicas: []spec.Replica{},
	}
	hidden := v.run(named.Replicas)
	if hidden == nil {
		return status
	}
	states := map[spec.ServiceState]int{}
	for j := range v.jobsOf(hidden) {
		replica := v.replica(hidden, j)
		states[replica.State]++
		status.Replicas = append(status.Replicas, replica)
	}
	switch {
	case hidden.Service.Stopped != "":
		status.State = spec.ServiceStopping
	case states[spec.ServiceCrashLoop] > 0:
		status.State = spec.ServiceCrashLoop
	case states[spec.ServiceReady] == len(status.Replicas):
		status.State = spec.ServiceReady
	case states[spec.ServiceReady] > 0 && hidden.Service.Established:
		status.State = spec.ServiceDegraded
	default:
		status.State = spec.ServiceStarting
	}
	return status
}

func (v viewer) replica(hidden *run, j *job) spec.Replica {
	replica := spec.Replica{
		Index: int(j.Key.position()), State: spec.ServiceStarting, Reason: v.replicaReason(hidden, j),
		Restarts: max(j.detail().Starts-1, 0),
	}
	if j.Phase == running {
		replica.Worker = j.lastAttempt().Worker
	}
	switch {
	case j.Phase.ended():
		replica.State = spec.ServiceStopped
	case j.Killing:
		replica.State = spec.ServiceStopping
	case j.ready():
		replica.State, replica.Address = spec.ServiceReady, j.detail().Address
	case j.detail().Failures >= crashLoopFailures:
		replica.State = spec.ServiceCrashLoop
	}
	return replica
}
