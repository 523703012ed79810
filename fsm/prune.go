package fsm

import (
	"math"
	"time"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// endedRun orders ended runs: those that failed last, and then oldest first.
type endedRun struct {
	failed bool
	at     int64
	run    uint64
}

func (a endedRun) less(b endedRun) bool {
	if a.failed != b.failed {
		return b.failed
	}
	if a.at != b.at {
		return a.at < b.at
	}
	return a.run < b.run
}

// EndedRun is what the leader needs to decide whether to keep a run.
type EndedRun struct {
	Number  uint64
	EndedAt time.Time
	Jobs    int
	State   spec.RunState
}

func describeEnded(r *record.Run) EndedRun {
	return EndedRun{Number: r.Number, EndedAt: time.Unix(0, r.EndedAt), Jobs: r.Counts.Total(), State: r.State}
}

// OldestEnded returns the run that ended first, among those that failed or
// among the rest.
func (s *State) OldestEnded(failed bool) (EndedRun, bool) {
	e, ok := firstFrom(s.ended, endedRun{failed: failed, at: math.MinInt64})
	if !ok || e.failed != failed {
		return EndedRun{}, false
	}
	return describeEnded(s.RunAt(e.run)), true
}

// EndedJobs returns the number of jobs in all ended runs, and in those that failed.
func (s *State) EndedJobs() (all, failed int) { return s.endedJobs, s.failedJobs }

// Workspace returns the run that a workspace belongs to, if it is still kept.
func (s *State) Workspace(number uint64) (EndedRun, bool) {
	r := s.RunAt(number)
	if r == nil {
		return EndedRun{}, false
	}
	return describeEnded(r), true
}

// Prune forgets an ended run.
type Prune struct {
	Run uint64 `msgpack:"run"`
}

func (*Prune) kind() string { return "prune" }

func (c *Prune) apply(s *State) {
	if r := s.RunAt(c.Run); r != nil && r.State.Ended() {
		r = s.editRun(c.Run)
		s.forgetServices(r)
		s.removeRun(r)
	}
}

// DeleteRun forgets an ended run at once, by a Prune.
type DeleteRun struct {
	Run string
}

func (*DeleteRun) kind() string { return "delete-run" }

func (op *DeleteRun) perform(s *State, by caller) (Reply, error) {
	r, err := s.FindRun(by.tenant, op.Run)
	if err == nil && !r.State.Ended() {
		err = spec.Errorf(spec.CodeConflict, "run %s has not ended: wait for it or cancel it, then delete it", r.ID)
	}
	return Reply{}, err
}

func (op *DeleteRun) commands(s *State, write *clientWrite) []Command {
	number := s.RunByID(write.request.Tenant, op.Run).Number
	// A refusal without a code is remembered as a success, so a repeat of the request
	// gets the same answer and spares a new run of that id.
	return []Command{&Prune{Run: number}, &refusal{Request: write.key()}}
}
