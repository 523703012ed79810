package fsm

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
)

const (
	// A replica that stayed ready for steadyAfter starts its backoff afresh.
	steadyAfter = time.Minute
	// crashLoopFailures in a row, without becoming steady, are a crash loop.
	crashLoopFailures = 3
)

// service gives a name to the hidden run that was last started under it. That
// run's jobs are the replicas, so they are queued, fenced, lost and killed by
// the same code as any job.
type service struct {
	Key string `msgpack:"key"`
	// Replicas is the number of the hidden run, which goes once it has stopped.
	Replicas uint64 `msgpack:"replicas"`
	Owner    JobKey `msgpack:"owner"`
	Run      string `msgpack:"run"`
	Job      string `msgpack:"job"`
	Port     int    `msgpack:"port"`
}

// hosting is what makes a run the hidden run of a service.
type hosting struct {
	Key string `msgpack:"key"`
	// Owner is the job that started the service, and Job its id.
	Owner JobKey                `msgpack:"owner"`
	Job   string                `msgpack:"job"`
	Files []execution.InputFile `msgpack:"files,omitempty"`
	// Established says that all replicas were once ready together. From then on
	// they are restarted without limit.
	Established bool `msgpack:"established,omitempty"`
	// Stopped says why the service is being stopped.
	Stopped string `msgpack:"stopped,omitempty"`
}

func (r *run) amendService() *hosting {
	own := *r.Service
	r.Service = &own
	return r.Service
}

func serviceKey(r *run, j *job) string {
	if r.Workflow == "" {
		return scoped(r.Tenant, j.ID)
	}
	return scoped(r.Tenant, r.Workflow+"."+j.ID)
}

// startService starts the replicas of a service job, once those of the service
// that it replaces are gone. The job runs until they are all ready.
func (s *State) startService(r *run, j *job) {
	key := serviceKey(r, j)
	if old, ok := s.services.Get(key); ok {
		s.stopService(old.Replicas, "run "+r.ID+" replaced the service")
	}
	env, _, gathered := s.environment(r, j)
	var files []execution.InputFile
	for _, input := range gathered {
		files = append(files, execution.InputFile{Name: input.Name, Data: input.Outputs.JSON(s)})
	}
	hidden := &run{
		Tenant: r.Tenant, ID: r.ID, Env: env, Bundles: r.Bundles, Settings: []*settings{j.settings},
		Holds:   []hold{{Key: serviceHold(key), Limit: 1, Waiting: "the service that it replaces is still stopping"}},
		Service: &hosting{Key: key, Owner: j.Key, Job: j.ID, Files: files},
	}
	s.addRun(hidden)
	for i := range j.settings.Replicas {
		s.addJob(hidden, &job{ID: strconv.Itoa(i), Argv: j.Argv})
	}
	named := &service{Key: key, Replicas: hidden.Number, Owner: j.Key, Run: r.ID, Job: j.ID, Port: j.settings.Port}
	s.services.Set(key, named)
	if s.effects != nil {
		s.effects.services = append(s.effects.services, named)
	}
	s.move(r, j, running, func() { j.amend().Service = hidden.Number })
	s.acquire(hidden)
}

// owner returns the job that started a hidden run, unless it was pruned or reset.
func (s *State) owner(hidden *run) *job {
	j, ok := s.jobs.Get(hidden.Service.Owner)
	if !ok || j.detail().Service != hidden.Number {
		return nil
	}
	return j
}

// editOwner returns what owner does, with its run, for changing.
func (s *State) editOwner(hidden *run) (*run, *job) {
	j := s.owner(hidden)
	if j == nil {
		return nil, nil
	}
	r := s.editRun(j.Key.run())
	r.Revision++
	return r, s.editJob(j.Key)
}

// placeReplica notes where a replica starts, and returns the number of its
// attempt. The service job lists the attempts of all its replicas, so that their
// logs are found like any other.
func (s *State) placeReplica(hidden *run, replica *job, w *Worker, a attempt) int {
	d := replica.amend()
	d.Address = net.JoinHostPort(w.Address, strconv.Itoa(replica.settings.Port))
	d.Starts++
	if _, owner := s.editOwner(hidden); owner != nil {
		a.Number = owner.nextAttemptNumber()
		owner.addAttempt(a)
	}
	return a.Number
}

// MarkReady records that a replica has passed its first probe.
type MarkReady struct {
	Fence uint64 `msgpack:"fence"`
}

func (*MarkReady) kind() string { return "mark-ready" }

func (c *MarkReady) apply(s *State) {
	if !s.AwaitsReady(c.Fence) {
		return
	}
	key, _ := s.running.Get(c.Fence)
	hidden := s.editRun(key.run())
	s.editJob(key).amend().ReadyAt = s.Now
	for replica := range s.jobsOf(hidden) {
		if !replica.ready() {
			return
		}
	}
	hidden.amendService().Established = true
	if r, owner := s.editOwner(hidden); owner != nil && owner.Phase == running {
		s.succeed(r, owner)
	}
}

// AwaitsReady reports whether a fence is that of a replica that is starting.
func (s *State) AwaitsReady(fence uint64) bool {
	key, ok := s.running.Get(fence)
	if !ok || s.run(key.run()).Service == nil {
		return false
	}
	replica, _ := s.jobs.Get(key)
	return !replica.Killing && replica.detail().ReadyAt == 0
}

func (j *job) ready() bool { return j.detail().ReadyAt != 0 && !j.Killing }

func (s *State) wasSteady(replica *job) bool {
	at := replica.detail().ReadyAt
	return at != 0 && s.Now-at >= int64(steadyAfter)
}

// finishReplica restarts a replica whose attempt has ended, unless its service
// is stopping or has spent its retries without ever being ready.
func (s *State) finishReplica(hidden *run, replica *job, c *Finish) {
	if _, owner := s.editOwner(hidden); owner != nil {
		if i := slices.IndexFunc(owner.Attempts, func(a attempt) bool { return a.Fence == c.Fence }); i >= 0 {
			owner.Attempts[i] = *replica.lastAttempt()
		}
	}
	steady := s.wasSteady(replica)
	d := replica.amend()
	d.ReadyAt = 0
	if steady || replica.Killing {
		d.Failures = 0
	}
	switch {
	case hidden.Service.Stopped != "":
		s.end(hidden, replica, cancelled, hidden.Service.Stopped)
	case replica.Killing || !c.failure() && c.Outcome != spec.OutcomeCompleted:
		s.begin(hidden, replica)
	default:
		d.Failures++
		d.Reason = c.describe(replica)
		s.delay(hidden, replica, c.Backoff)
		if !hidden.Service.Established && d.Failures > replica.settings.Retries {
			s.stopService(hidden.Number, "the service did not become ready: "+d.Reason)
		}
	}
}

// stopService ends a hidden run for good, if it is still there.
func (s *State) stopService(number uint64, reason string) {
	if hidden := s.run(number); hidden == nil || hidden.Service.Stopped != "" {
		return
	}
	hidden := s.editRun(number)
	hidden.amendService().Stopped = reason
	s.cancel(hidden, slices.Collect(s.jobsOf(hidden)), reason, "")
}

// closeService removes a hidden run whose replicas are gone, and ends the job
// that was still waiting for them to be ready.
func (s *State) closeService(hidden *run) {
	if r, owner := s.editOwner(hidden); owner != nil && owner.Phase == running {
		if owner.Killing {
			s.end(r, owner, cancelled, owner.detail().Reason)
		} else {
			s.end(r, owner, failed, hidden.Service.Stopped)
		}
	}
	if named, ok := s.services.Get(hidden.Service.Key); ok && named.Replicas == hidden.Number && s.run(named.Owner.run()) == nil {
		s.services.Delete(named.Key)
	}
	s.removeRun(hidden)
}

// forgetServices drops the stopped services of a run that is being pruned.
func (s *State) forgetServices(r *run) {
	for _, position := range r.Services {
		named, ok := s.services.Get(serviceKey(r, s.job(r, position)))
		if ok && named.Owner.run() == r.Number && s.run(named.Replicas) == nil {
			s.services.Delete(named.Key)
		}
	}
}

// addresses lists where the service of a job is reached: its ready replicas or,
// while there is none, the places where they last ran.
func (s *State) addresses(r *run, j *job) []string {
	named, ok := s.services.Get(serviceKey(r, j))
	if !ok || j.Phase != completed || s.run(named.Replicas) == nil {
		return nil
	}
	var ready, last []string
	for replica := range s.jobsOf(s.run(named.Replicas)) {
		if address := replica.detail().Address; replica.ready() {
			ready = append(ready, address)
		} else if address != "" {
			last = append(last, address)
		}
	}
	if len(ready) == 0 {
		return last
	}
	return ready
}

func (s *State) findService(tenant, name string) (*service, error) {
	named, ok := s.services.Get(scoped(tenant, name))
	if !ok {
		return nil, spec.Errorf(spec.CodeNotFound, "tenant %s has no service %s", tenant, name)
	}
	return named, nil
}

// StopService stops a service for good.
type StopService struct {
	Name string `msgpack:"name"`
}

func (*StopService) kind() string { return "stop-service" }

func (op *StopService) perform(s *State, by caller) (Reply, error) {
	named, err := s.findService(by.tenant, op.Name)
	if err != nil {
		return Reply{}, err
	}
	s.stopService(named.Replicas, fmt.Sprintf("service %s was stopped", op.Name))
	return Reply{}, nil
}

// RestartService ends every replica of a service and starts it again at once.
type RestartService struct {
	Name string `msgpack:"name"`
}

func (*RestartService) kind() string { return "restart-service" }

func (op *RestartService) perform(s *State, by caller) (Reply, error) {
	named, err := s.findService(by.tenant, op.Name)
	if err != nil {
		return Reply{}, err
	}
	if hidden := s.run(named.Replicas); hidden == nil || hidden.Service.Stopped != "" {
		return Reply{}, spec.Errorf(spec.CodeConflict, "service %s was stopped, which is final: submit its workflow again", op.Name)
	}
	hidden := s.editRun(named.Replicas)
	for _, replica := range slices.Collect(s.jobsOf(hidden)) {
		switch replica = s.editJob(replica.Key); {
		case replica.Phase == delayed:
			replica.amend().Failures = 0
			s.begin(hidden, replica)
		case replica.Phase == running && !replica.Killing:
			s.kill(hidden, replica)
		}
	}
	return Reply{}, nil
}
