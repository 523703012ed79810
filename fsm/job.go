package fsm

import (
	"iter"
	"slices"

	"github.com/titan/titan/spec"
)

// JobKey names a job by its run's number and its position in that run.
type JobKey uint64

const (
	positionBits = 24
	maxPosition  = 1<<positionBits - 1
)

func jobKey(run uint64, position int32) JobKey { return JobKey(run<<positionBits | uint64(position)) }

func (k JobKey) run() uint64     { return uint64(k) >> positionBits }
func (k JobKey) position() int32 { return int32(k & maxPosition) }

// phase is a spec.JobState in one byte. The numbers are stored in snapshots.
type phase uint8

const (
	waiting phase = iota
	delayed
	queued
	running
	approval
	completed
	failed
	skipped
	cancelled
	phases
)

var jobStates = spec.JobStates()

func (p phase) state() spec.JobState { return jobStates[p] }
func (p phase) ended() bool          { return p >= completed }

// counts holds a number of jobs for each phase.
type counts [phases]int32

func (c *counts) open() int {
	return int(c[waiting] + c[delayed] + c[queued] + c[running] + c[approval])
}

func (c *counts) total() int {
	return c.open() + int(c[completed]+c[failed]+c[skipped]+c[cancelled])
}

// job is one node of a run. A cluster holds millions, so what few of them need
// stands in detail.
type job struct {
	Key      JobKey   `msgpack:"key"`
	ID       string   `msgpack:"id"`
	Argv     []string `msgpack:"argv,omitempty"`
	Parents  []int32  `msgpack:"parents,omitempty"`
	Settings int32    `msgpack:"settings,omitempty"`
	Phase    phase    `msgpack:"phase,omitempty"`
	// Killing marks a running job that was cancelled. It ends once its worker
	// has reported the attempt gone.
	Killing bool `msgpack:"killing,omitempty"`
	// feeds marks a parent of an each job. It stands here to fill padding.
	feeds bool
	// Since is when the job entered its phase.
	Since int64 `msgpack:"since,omitempty"`
	// Arrival orders a queued job, and keeps the place of a running one. Until ends
	// a delay or a wait for approval, and Fence names the running attempt.
	Arrival  uint64    `msgpack:"arrival,omitempty"`
	Until    int64     `msgpack:"until,omitempty"`
	Fence    uint64    `msgpack:"fence,omitempty"`
	Attempts []attempt `msgpack:"attempts,omitempty"`
	// Detail is replaced, never changed.
	Detail *detail `msgpack:"detail,omitempty"`

	// unmet counts the parents, and the items, that have not ended.
	unmet int32
	// bytes is the size with which it entered the totals.
	bytes      int32
	children   []int32
	settings   *settings
	generation uint64
}

type detail struct {
	Digest      string   `msgpack:"digest,omitempty"`
	Reason      string   `msgpack:"reason,omitempty"`
	CancelledBy string   `msgpack:"cancelled_by,omitempty"`
	Failures    int      `msgpack:"failures,omitempty"`
	Losses      int      `msgpack:"losses,omitempty"`
	Outputs     []string `msgpack:"outputs,omitempty"`
	// Decision is set once the job has asked for approval.
	Decision *decision `msgpack:"decision,omitempty"`
	// ResetAfter is the number of the last attempt before a retry reset the job.
	ResetAfter int `msgpack:"reset_after,omitempty"`
	// Items is how many jobs an each job has fanned out to, from FirstItem on.
	FirstItem int32 `msgpack:"first_item,omitempty"`
	Items     int32 `msgpack:"items,omitempty"`
	// Group is the each job that an item belongs to.
	Group JobKey `msgpack:"group,omitempty"`
	Item  string `msgpack:"item,omitempty"`
	// Service is the number of the hidden run that a service job has started.
	Service uint64 `msgpack:"service,omitempty"`
	// A replica has been ready since ReadyAt, and was placed Starts times, last at Address.
	ReadyAt int64  `msgpack:"ready_at,omitempty"`
	Address string `msgpack:"address,omitempty"`
	Starts  int    `msgpack:"starts,omitempty"`
}

var noDetail detail

// detail returns the job's detail for reading.
func (j *job) detail() *detail {
	if j.Detail == nil {
		return &noDetail
	}
	return j.Detail
}

// amend returns the detail of a job that may be changed, for changing.
func (j *job) amend() *detail {
	own := *j.detail()
	j.Detail = &own
	return j.Detail
}

func (j *job) isItem() bool    { return j.detail().Group != 0 }
func (j *job) fannedOut() bool { return j.detail().Items > 0 }

// succeeded reports whether the job counts as completed for its children.
func (j *job) succeeded() bool {
	return j.Phase == completed || j.Phase == failed && j.settings.AllowFailure
}

// dead reports whether the job is a dead letter. An each job whose items failed
// is not, since they are.
func (j *job) dead() bool {
	if j.Phase != failed || j.settings.AllowFailure {
		return false
	}
	return !j.fannedOut() || j.detail().Decision != nil
}

// jobName finds a job by its id.
type jobName struct {
	id  string
	key JobKey
}

func (a jobName) less(b jobName) bool {
	if a.key.run() != b.key.run() {
		return a.key < b.key
	}
	return a.id < b.id
}

func (s *State) job(r *run, position int32) *job {
	j, _ := s.jobs.Get(jobKey(r.Number, position))
	return j
}

func (s *State) jobByID(r *run, id string) *job {
	name, ok := s.jobIDs.Get(jobName{id: id, key: jobKey(r.Number, 0)})
	if !ok {
		return nil
	}
	return s.job(r, name.key.position())
}

func (s *State) findJob(r *run, id string) (*job, error) {
	j := s.jobByID(r, id)
	if j == nil {
		return nil, spec.Errorf(spec.CodeNotFound, "run %s has no job %s", r.ID, id)
	}
	return j, nil
}

// jobRange yields the jobs at positions from, up to but not including to. The
// caller must not edit a job before the loop has ended.
func (s *State) jobRange(r *run, from, to int32) iter.Seq[*job] {
	end := jobKey(r.Number, to)
	return func(yield func(*job) bool) {
		mapTree(s.jobs).Ascend(jobKey(r.Number, from), func(key JobKey, j *job) bool {
			return key < end && yield(j)
		})
	}
}

func (s *State) jobsOf(r *run) iter.Seq[*job] { return s.jobRange(r, 0, r.NextPosition) }

func (s *State) itemsOf(r *run, j *job) iter.Seq[*job] {
	d := j.detail()
	return s.jobRange(r, d.FirstItem, d.FirstItem+d.Items)
}

// editJob returns a job that may be changed. It makes every pointer to that job
// stale but those that it returned itself.
func (s *State) editJob(key JobKey) *job {
	j, _ := s.jobs.Get(key)
	if j.generation == s.generation {
		return j
	}
	own := *j
	own.generation = s.generation
	own.children = slices.Clip(own.children)
	own.Attempts = slices.Clone(own.Attempts)
	s.jobs.Set(key, &own)
	return &own
}

// addJob puts a waiting job at the run's next position. The caller links it to
// its parents.
func (s *State) addJob(r *run, j *job) {
	j.Key = jobKey(r.Number, r.NextPosition)
	j.Since, j.settings, j.generation = s.Now, r.Settings[j.Settings], s.generation
	r.NextPosition++
	r.Revision++
	s.jobs.Load(j.Key, j)
	s.jobIDs.Set(jobName{id: j.ID, key: j.Key})
	s.indexJob(r, j, enter)
}

// removeJob drops a job that no other job refers to.
func (s *State) removeJob(r *run, j *job) {
	s.indexJob(r, j, leave)
	s.jobIDs.Delete(jobName{id: j.ID, key: j.Key})
	s.jobs.Delete(j.Key)
}

// indexJob enters a job in, or takes it out of, all that depends on its phase.
func (s *State) indexJob(r *run, j *job, c change) {
	dead := 0
	if j.dead() {
		dead = int(c)
	}
	r.counts[j.Phase] += int32(c)
	r.dead += dead
	s.indexLoad(r, j, c)
	if r.Service == nil {
		s.indexLateService(r, j, c)
		t := s.editTenant(r.Tenant)
		t.counts[j.Phase] += int32(c)
		t.dead += dead
		if !j.Phase.ended() {
			s.openJobs += int(c)
		}
	}
	switch {
	case j.Phase == queued:
		s.indexQueued(r, j, c)
	case j.Phase == delayed, j.Phase == approval:
		update(s.timers, timer{at: j.Until, kind: jobTimer, number: uint64(j.Key)}, c)
	case j.Fence != 0:
		if c == enter {
			s.running.Set(j.Fence, j.Key)
		} else {
			s.running.Delete(j.Fence)
		}
		update(s.placements, placement{worker: j.lastAttempt().Worker, fence: j.Fence}, c)
		if j.settings.Key != "" {
			count(s.holders, jobHold(r.Tenant, j.settings.Key), c)
		}
	}
}

// move is the one way in which a job changes phase. set, unless nil, fills in
// what the new phase needs.
func (s *State) move(r *run, j *job, to phase, set func()) {
	from := j.Phase
	s.indexJob(r, j, leave)
	j.Phase, j.Since = to, s.Now
	j.Arrival, j.Until, j.Fence, j.Killing = 0, 0, 0, false
	if set != nil {
		set()
	}
	s.indexJob(r, j, enter)
	r.Revision++

	switch {
	case to.ended() && !from.ended():
		s.countUnmet(r, j, leave)
		if r.Service == nil {
			s.editTenant(r.Tenant).Ended++
		}
		if r.counts.open() == 0 {
			s.emptied = append(s.emptied, r.Number)
		}
	case from.ended() && !to.ended():
		s.countUnmet(r, j, enter)
	}
}

// countUnmet tells the jobs that wait for j that it has ended or is open again.
func (s *State) countUnmet(r *run, j *job, c change) {
	tell := func(key JobKey) {
		child := s.editJob(key)
		child.unmet += int32(c)
		if child.unmet == 0 {
			s.unblocked = append(s.unblocked, key)
		}
	}
	for _, position := range j.children {
		tell(jobKey(r.Number, position))
	}
	if j.isItem() {
		tell(j.detail().Group)
	}
}

// end moves a job to one of its ends, and says why.
func (s *State) end(r *run, j *job, to phase, reason string) {
	s.move(r, j, to, func() {
		if reason != j.detail().Reason {
			j.amend().Reason = reason
		}
	})
}
