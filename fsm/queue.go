package fsm

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// ticket is a job's place in the queue. The jobs of a class are alike in where
// and whether they can start, so only the first of each is worth a look, and a
// class that cannot start blocks no other.
type ticket struct {
	class    string
	priority int
	arrival  uint64
	job      JobKey
}

func (a ticket) less(b ticket) bool {
	if a.priority != b.priority {
		return a.priority > b.priority
	}
	return a.arrival < b.arrival
}

func (a ticket) lessByClass(b ticket) bool {
	if a.class != b.class {
		return a.class < b.class
	}
	return a.less(b)
}

func class(r *run, d *settings) string {
	if len(d.Tags) == 0 && len(d.Needs) == 0 && d.Key == "" && r.Service == nil {
		return r.Tenant
	}
	service := ""
	if r.Service != nil {
		service = strconv.FormatUint(r.Number, 10)
	}
	return r.Tenant + "\x00" + service + "\x00" + strconv.Itoa(d.Limit) + "\x00" + d.Key + "\x00" + strings.Join(d.Needs, ",") + "\x00" + strings.Join(d.Tags, "\x00")
}

// queueClass sets the parents of fan-outs apart, since they may have to wait for
// room that only other jobs can make.
func queueClass(r *run, j *job) string {
	if j.feeds {
		return "\x00" + class(r, j.settings)
	}
	return class(r, j.settings)
}

func (s *State) indexQueued(r *run, j *job, c change) {
	t := ticket{class: queueClass(r, j), priority: j.settings.Priority, arrival: j.Arrival, job: j.Key}
	if r.Service != nil {
		t.priority = math.MaxInt
	}
	if c == leave {
		s.queue.Delete(t)
		if _, wasHead := s.heads.Delete(t); wasHead {
			if next, ok := s.head(t.class); ok {
				s.heads.Set(next)
			}
		}
		return
	}
	head, ok := s.head(t.class)
	s.queue.Set(t)
	if ok && head.less(t) {
		return
	}
	if ok {
		s.heads.Delete(head)
	}
	s.heads.Set(t)
}

func (s *State) head(class string) (ticket, bool) {
	t, ok := firstFrom(s.queue, ticket{class: class, priority: math.MaxInt})
	return t, ok && t.class == class
}

// Candidate is the first queued job of its class.
type Candidate struct {
	Job JobKey
	Requirements
	// Service, unless zero, is shared by the replicas of one service. A replica
	// takes no slot, so it comes before all other jobs, and it listens on Port.
	Service uint64
	Port    int
	// Affinity asks for the worker that ParentWorker names.
	Affinity bool
	// Fragile says that one lost worker would fail it.
	Fragile  bool
	QueuedAt time.Time

	ticket ticket
}

// NextCandidate returns the best queued job that comes after the last one,
// heads its class and is not held back by its concurrency key or for a fan-out.
// Begin with the zero Candidate. Assigning one brings the next of its class into
// view.
func (s *State) NextCandidate(last Candidate) (next Candidate, found bool) {
	pivot := ticket{priority: math.MaxInt}
	if last.Job != 0 {
		pivot = ticket{priority: last.ticket.priority, arrival: last.ticket.arrival + 1}
	}
	setTree(s.heads).Ascend(pivot, func(t ticket) bool {
		r := s.run(t.job.run())
		j := s.job(r, t.job.position())
		if s.atLimit(r, j) || s.awaitsRoom(r, j) {
			return true
		}
		next, found = Candidate{
			Job: t.job, Requirements: requirements(r, j), Port: j.settings.Port,
			Affinity: j.settings.Affinity, QueuedAt: time.Unix(0, j.Since), ticket: t,
			Fragile: j.settings.AtMostOnce || j.settings.MaxLosses == j.detail().Losses+1,
		}, true
		if r.Service != nil {
			next.Service = r.Number
		}
		return false
	})
	return next, found
}

func (s *State) atLimit(r *run, j *job) bool {
	return j.settings.Key != "" && !s.hasRoom(jobHold(r.Tenant, j.settings.Key), j.settings.Limit)
}

// ParentWorker returns the worker that ran the last of a job's parents to start.
func (s *State) ParentWorker(key JobKey) string {
	j, _ := s.jobs.Get(key)
	switch r := s.run(key.run()); {
	case r.Service != nil:
		j = s.owner(r)
	case j.isItem():
		j, _ = s.jobs.Get(j.detail().Group)
	}
	if j == nil {
		return ""
	}
	r := s.run(j.Key.run())
	var last attempt
	for _, position := range j.Parents {
		if a := s.job(r, position).lastAttempt(); a != nil && a.Fence > last.Fence {
			last = *a
		}
	}
	return last.Worker
}
