package fsm

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm/plan"
	"github.com/titan/titan/fsm/record"
)

// serviceKind is the job that starts a service, and completes once that is ready. The
// service's processes are the jobs of a hidden run, of replicaKind.
type serviceKind struct{ runKind }

func (serviceKind) add(r *record.Run, j *record.Job) {
	r.Services = append(r.Services, j.Key.Position())
}

// begin starts the replicas, once those of the service
// that it replaces are gone. The job runs until they are all ready.
func (serviceKind) begin(s *State, r *record.Run, j *record.Job) {
	key := serviceKey(r, j)
	if old, ok := s.services.Get(key); ok {
		s.stopService(old.Replicas, "run "+r.ID+" replaced the service")
	}
	env, _, gathered := s.environment(r, j)
	var files []execution.InputFile
	for _, input := range gathered {
		files = append(files, execution.InputFile{Name: input.Name, Data: input.Outputs.JSON(s)})
	}
	inputs, fanOuts := s.fileInputs(r, j)
	for _, from := range fanOuts {
		inputs[from.Index].Sources = from.Files.Sources(s)
	}
	hidden := &record.Run{
		Tenant: r.Tenant, ID: r.ID, Env: env, Bundles: r.Bundles, Settings: []*plan.Settings{j.Settings},
		Holds:  []record.Hold{{Key: serviceHold(key), Limit: 1, Waiting: "the service that it replaces is still stopping"}},
		Parent: &record.Parent{Service: key, Job: j.Key, JobID: j.ID, Files: files, Inputs: inputs},
	}
	s.addRun(hidden)
	for i := range j.Settings.Replicas {
		s.addJob(hidden, &record.Job{ID: strconv.Itoa(i), Argv: j.Argv})
	}
	named := &record.Service{Key: key, Replicas: hidden.Number, Owner: j.Key, Run: r.ID, Job: j.ID, Port: j.Settings.Port}
	s.services.Set(key, named)
	if s.effects != nil {
		s.effects.services = append(s.effects.services, named)
	}
	s.move(r, j, record.Running, func() { j.EditDetails().Child = hidden.Number })
	s.acquire(hidden)
}

func (serviceKind) kill(s *State, _ *record.Run, j *record.Job) {
	s.stopService(j.Details().Child, j.Details().Reason)
}

func (serviceKind) reason(e *Explainer, _ *record.Run, j *record.Job) string {
	hidden := e.state.RunAt(j.Details().Child)
	for replica := range e.state.JobsOf(hidden) {
		if reason := e.ReplicaReason(hidden, replica); reason != "" {
			return reason
		}
	}
	return "waiting for the service to be ready"
}

// attemptBytes leaves out the copies of its replicas' attempts, which change while
// the job stays in the totals.
func (serviceKind) attemptBytes(*record.Job) int { return 0 }

func (serviceKind) check(s *State, j *record.Job) error {
	switch {
	case j.Fence != 0:
		return fmt.Errorf("it has fence %d", j.Fence)
	case j.Phase == record.Running && s.RunAt(j.Details().Child) == nil:
		return errors.New("it waits for a service that is gone")
	}
	return nil
}
