package fsm

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/fsm/plan"
	"github.com/titan/titan/fsm/record"
)

// queueEntry is a job's place in the queue. The jobs of a class are alike in where
// and whether they can start, so only the first of each is worth a look, and a
// class that cannot start blocks no other.
type queueEntry struct {
	class    string
	priority int
	arrival  uint64
	job      record.JobKey
}

func (a queueEntry) less(b queueEntry) bool {
	if a.priority != b.priority {
		return a.priority > b.priority
	}
	return a.arrival < b.arrival
}

func (a queueEntry) lessByClass(b queueEntry) bool {
	if a.class != b.class {
		return a.class < b.class
	}
	return a.less(b)
}

func requirements(r *record.Run, j *record.Job) record.Requirements {
	return record.Requirements{Tenant: r.Tenant, Tags: j.Settings.Tags, Capabilities: capabilitiesFor(r, j.Settings)}
}

func class(r *record.Run, d *plan.Settings) string {
	needs := capabilitiesFor(r, d)
	if len(d.Tags) == 0 && len(needs) == 0 && d.Key == "" && !r.Hidden() {
		return r.Tenant
	}
	service := strconv.FormatUint(r.ServiceID(), 10)
	return r.Tenant + "\x00" + service + "\x00" + strconv.Itoa(d.Limit) + "\x00" + d.Key + "\x00" + strings.Join(needs, ",") + "\x00" + strings.Join(d.Tags, "\x00")
}

// queueClass sets the parents of fan-outs apart, since they may have to wait for
// room that only other jobs can make.
func queueClass(r *record.Run, j *record.Job) string {
	if j.Feeds {
		return "\x00" + class(r, j.Settings)
	}
	return class(r, j.Settings)
}

func (s *State) indexQueued(r *record.Run, j *record.Job, c change) {
	t := queueEntry{class: queueClass(r, j), priority: j.Settings.Priority, arrival: j.Arrival, job: j.Key}
	if r.Hidden() {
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

func (s *State) head(class string) (queueEntry, bool) {
	t, ok := firstFrom(s.queue, queueEntry{class: class, priority: math.MaxInt})
	return t, ok && t.class == class
}

// Candidate is the first queued job of its class.
type Candidate struct {
	Job record.JobKey
	record.Requirements
	// Service, unless zero, is shared by the replicas of one service. A replica
	// takes no slot, so it comes before all other jobs, and it listens on Port.
	Service uint64
	Port    int
	// Affinity asks for the worker that ParentWorker names.
	Affinity bool
	// ReadsFiles asks for the one that InputWorker names.
	ReadsFiles bool
	// Fragile says that one lost worker would fail it.
	Fragile  bool
	QueuedAt time.Time
	// Cacheable says that it would take a result that the cache holds.
	Cacheable bool

	entry queueEntry
}

// NextCandidate returns the best queued job that comes after the last one,
// heads its class and is not held back by its concurrency key or for a fan-out.
// Begin with the zero Candidate. Assigning one brings the next of its class into
// view.
func (s *State) NextCandidate(last Candidate) (next Candidate, found bool) {
	pivot := queueEntry{priority: math.MaxInt}
	if last.Job != 0 {
		pivot = queueEntry{priority: last.entry.priority, arrival: last.entry.arrival + 1}
	}
	setTree(s.heads).Ascend(pivot, func(t queueEntry) bool {
		r := s.RunAt(t.job.Run())
		j := s.JobAt(r, t.job.Position())
		if s.atLimit(r, j) || s.awaitsRoom(r, j) {
			return true
		}
		next, found = Candidate{
			Job: t.job, Requirements: requirements(r, j), Service: r.ServiceID(), Port: j.Settings.Port,
			Affinity: j.Settings.Affinity, ReadsFiles: len(j.Settings.FileInputs) > 0, QueuedAt: time.Unix(0, j.Since), entry: t, Cacheable: mayReuse(r, j),
			Fragile: j.Settings.AtMostOnce || j.Settings.MaxLosses == j.Details().Losses+1,
		}, true
		return false
	})
	return next, found
}

func (s *State) atLimit(r *record.Run, j *record.Job) bool {
	return j.Settings.Key != "" && !s.hasRoom(jobHold(r.Tenant, j.Settings.Key), j.Settings.Limit)
}

// ParentWorker returns the worker that ran the last of a job's parents to start.
func (s *State) ParentWorker(key record.JobKey) string {
	j, _ := s.jobs.Get(key)
	switch r := s.RunAt(key.Run()); {
	case r.Parent != nil:
		j = s.parentJob(r)
	case j.IsItem():
		j, _ = s.jobs.Get(j.Details().Group)
	}
	if j == nil {
		return ""
	}
	r := s.RunAt(j.Key.Run())
	var last record.Attempt
	for _, position := range j.Parents {
		if a := s.JobAt(r, position).LastAttempt(); a != nil && a.Fence > last.Fence {
			last = *a
		}
	}
	return last.Worker
}
