package fsm

import (
	"fmt"
	"slices"
	"time"

	"github.com/titan/titan/spec"
)

// A job keeps its last keptAttempts attempts, and the output of the last keptTails.
const (
	keptAttempts = 50
	keptTails    = 3
)

type attempt struct {
	Number    int          `msgpack:"number"`
	Fence     uint64       `msgpack:"fence"`
	Worker    string       `msgpack:"worker"`
	StartedAt int64        `msgpack:"started_at"`
	EndedAt   int64        `msgpack:"ended_at,omitempty"`
	Outcome   spec.Outcome `msgpack:"outcome,omitempty"`
	// Exit is nil for an exit code of zero. It is replaced, never changed.
	Exit *Exit `msgpack:"exit,omitempty"`
}

// Exit describes the end of an attempt.
type Exit struct {
	// Code is -1 unless the command exited by itself.
	Code   int    `msgpack:"code,omitempty"`
	Signal string `msgpack:"signal,omitempty"`
	Error  string `msgpack:"error,omitempty"`
	Tail   string `msgpack:"tail,omitempty"`
}

func (j *job) lastAttempt() *attempt {
	if len(j.Attempts) == 0 {
		return nil
	}
	return &j.Attempts[len(j.Attempts)-1]
}

func (j *job) nextAttemptNumber() int {
	if last := j.lastAttempt(); last != nil {
		return last.Number + 1
	}
	return 1
}

func (j *job) addAttempt(a attempt) {
	j.Attempts = append(j.Attempts, a)
	if len(j.Attempts) > keptAttempts {
		j.Attempts = slices.Delete(j.Attempts, 0, 1)
	}
	if i := len(j.Attempts) - 1 - keptTails; i >= 0 && j.Attempts[i].Exit != nil {
		exit := *j.Attempts[i].Exit
		exit.Tail = ""
		j.Attempts[i].Exit = &exit
	}
}

// Assign starts an attempt of a queued job on a worker. Its fence is the
// state's LastFence afterwards.
type Assign struct {
	Job    JobKey `msgpack:"job"`
	Worker string `msgpack:"worker"`
}

func (*Assign) kind() string { return "assign" }

func (c *Assign) apply(s *State) {
	j, _ := s.jobs.Get(c.Job)
	w, _ := s.workers.Get(c.Worker)
	if j == nil || w == nil || j.Phase != queued || w.Draining || !hasAll(w.Capabilities, j.settings.Needs) {
		return
	}
	r := s.editRun(c.Job.run())
	if s.atLimit(r, j) {
		return
	}
	j = s.editJob(c.Job)
	s.LastFence++
	a := attempt{Number: j.nextAttemptNumber(), Fence: s.LastFence, Worker: w.Name, StartedAt: s.Now}
	if r.Service != nil {
		a.Number = s.placeReplica(r, j, w, a)
	}
	j.addAttempt(a)
	arrival := j.Arrival
	s.move(r, j, running, func() { j.Fence, j.Arrival = a.Fence, arrival })
}

// Finish records how an attempt ended. It changes nothing unless that attempt
// is still its job's current one.
type Finish struct {
	Fence   uint64       `msgpack:"fence"`
	Outcome spec.Outcome `msgpack:"outcome"`
	Exit    *Exit        `msgpack:"exit,omitempty"`
	// Unstarted says that the command never ran, so that nothing is spent.
	Unstarted bool `msgpack:"unstarted,omitempty"`
	// Returned also erases the attempt, and gives the job its old place in the queue.
	Returned bool     `msgpack:"returned,omitempty"`
	Outputs  []string `msgpack:"outputs,omitempty"`
	// Backoff is the wait before the next attempt, if a failure leads to one.
	Backoff time.Duration `msgpack:"backoff,omitempty"`
}

func (*Finish) kind() string { return "finish" }

func (c *Finish) apply(s *State) {
	key, ok := s.running.Get(c.Fence)
	if !ok {
		return
	}
	r, j := s.editRun(key.run()), s.editJob(key)
	a := j.lastAttempt()
	a.Outcome, a.EndedAt, a.Exit = c.Outcome, s.Now, c.Exit
	if r.Service != nil {
		s.finishReplica(r, j, c)
		return
	}
	if len(c.Outputs) > 0 && c.Outcome == spec.OutcomeCompleted {
		j.amend().Outputs = c.Outputs
	}
	switch {
	case j.Killing:
		s.end(r, j, cancelled, j.detail().Reason)
	case c.Returned:
		arrival := j.Arrival
		s.move(r, j, queued, func() { j.Attempts, j.Arrival = j.Attempts[:len(j.Attempts)-1], arrival })
	case c.Outcome == spec.OutcomeCompleted:
		s.succeed(r, j)
	case c.failure():
		d := j.amend()
		d.Failures++
		if d.Failures > j.settings.Retries {
			s.end(r, j, failed, c.describe(j))
		} else {
			s.delay(r, j, c.Backoff)
		}
	default:
		s.lose(r, j, c)
	}
}

// lose deals with an attempt that its worker, not its command, brought to an end.
func (s *State) lose(r *run, j *job, c *Finish) {
	if c.Outcome == spec.OutcomeLost {
		j.amend().Losses++
	}
	switch losses := j.detail().Losses; {
	case c.Unstarted:
		s.begin(r, j)
	case j.settings.AtMostOnce:
		s.end(r, j, failed, c.describe(j)+", and on_lost is fail")
	case c.Outcome == spec.OutcomeLost && j.settings.MaxLosses >= 0 && losses >= j.settings.MaxLosses:
		s.end(r, j, failed, fmt.Sprintf("%s, and max_losses is %d", c.describe(j), j.settings.MaxLosses))
	default:
		s.begin(r, j)
	}
}

func (c *Finish) failure() bool {
	return c.Outcome == spec.OutcomeFailed || c.Outcome == spec.OutcomeTimeout
}

func (c *Finish) describe(j *job) string {
	exit := pick(c.Exit, nil, Exit{})
	switch {
	case c.Outcome == spec.OutcomeLost, c.Outcome == spec.OutcomeDrained:
		return fmt.Sprintf("worker %s was %s", j.lastAttempt().Worker, c.Outcome)
	case exit.Error != "":
		return exit.Error
	case c.Outcome == spec.OutcomeTimeout:
		return fmt.Sprintf("timed out after %s", j.settings.Timeout)
	case exit.Signal != "":
		return "killed by " + exit.Signal
	}
	return fmt.Sprintf("exit code %d", exit.Code)
}

// Running describes an attempt that has not ended.
type Running struct {
	Fence  uint64
	Worker string
	// Service and Port are as in a Candidate.
	Service uint64
	Port    int
	Killing bool
	// Backoff is the job's first wait after a failure, and Failures counts those
	// since it was last well.
	Backoff  time.Duration
	Failures int
}

func describe(r *run, j *job) Running {
	described := Running{
		Fence: j.Fence, Worker: j.lastAttempt().Worker, Port: j.settings.Port, Killing: j.Killing,
		Backoff: j.settings.Backoff, Failures: j.detail().Failures,
	}
	if r.Service != nil {
		described.Service = r.Number
	}
	return described
}

// Attempt returns the attempt with a fence, unless it has ended.
func (s *State) Attempt(fence uint64) (Running, bool) {
	key, ok := s.running.Get(fence)
	if !ok {
		return Running{}, false
	}
	r := s.run(key.run())
	j := s.job(r, key.position())
	described := describe(r, j)
	if s.wasSteady(j) {
		described.Failures = 0
	}
	return described, true
}

// Attempts returns all that have not ended, oldest first.
func (s *State) Attempts() []Running {
	attempts := make([]Running, 0, s.running.Len())
	mapTree(s.running).Scan(func(_ uint64, key JobKey) bool {
		r := s.run(key.run())
		attempts = append(attempts, describe(r, s.job(r, key.position())))
		return true
	})
	return attempts
}
