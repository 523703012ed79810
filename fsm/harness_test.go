package fsm

import (
	"bytes"
	"fmt"
	"time"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

var testEpoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// Rig is a leader and a follower on one log. The follower can be restored from
// its own snapshot at any point, and must always end with the leader's bytes.
type Rig struct {
	Leader, Follower *State
	Now              time.Time
	maxOpen          int
	entries          [][]byte
	toLookUp         []record.JobKey
}

// NewRigIn returns a rig whose state has a format.
func NewRigIn(format int) (*Rig, error) {
	r := NewRig()
	return r, r.Do(&Upgrade{Format: format})
}

func NewRig() *Rig { return &Rig{Leader: New(), Follower: New(), Now: testEpoch} }

// commit drafts an entry on a clone, applies it to both servers, and checks that
// all three agree.
func (r *Rig) commit(fill func(*Draft, *State)) error {
	before := r.Leader.Clone()
	hashBefore := before.Hash()
	drafted := r.Leader.Clone()
	draft := drafted.Draft(1, r.Now, r.maxOpen)
	draft.Open()
	fill(draft, drafted)
	draft.Triggered = true
	draft.TakeDecisions()
	r.toLookUp = draft.ReuseResults(r.toLookUp)
	r.entries = draft.Entries()
	for _, entry := range r.entries {
		if len(entry) > MaxEntryBytes {
			return fmt.Errorf("an entry has %d bytes", len(entry))
		}
		index := r.Leader.Index() + 1
		for _, s := range []*State{r.Leader, r.Follower} {
			if err := s.ApplyLog(index, 1, entry); err != nil {
				return err
			}
		}
		r.record(entry)
	}
	drafted.LogIndex = r.Leader.Index()
	switch hash := r.Leader.Hash(); {
	case drafted.Hash() != hash:
		return fmt.Errorf("the draft and the log led to different states")
	case r.Follower.Hash() != hash:
		return fmt.Errorf("the follower differs from the leader")
	case before.Hash() != hashBefore:
		return fmt.Errorf("applying changed an earlier clone")
	}
	if err := before.CheckInvariants(); err != nil {
		return fmt.Errorf("an earlier clone: %w", err)
	}
	// Two times in three the leader goes on from its draft, as a real one does. A hash
	// shows nothing of what is derived, or shared with the commands.
	if r.Leader.Index()%3 != 0 {
		r.Leader = drafted.Clone()
	}
	return r.Leader.CheckInvariants()
}

func (r *Rig) RestoreFollower() error {
	var snapshot bytes.Buffer
	if err := r.Follower.WriteSnapshot(&snapshot); err != nil {
		return err
	}
	restored, err := ReadSnapshot(&snapshot)
	r.Follower = restored
	return err
}

func (r *Rig) Do(c Command) error {
	return r.commit(func(d *Draft, _ *State) { d.Do(c) })
}

// SetLimit changes that on open jobs, as a new leader with other flags would.
func (r *Rig) SetLimit(maxOpen int) error {
	r.maxOpen = maxOpen
	return r.Do(&Rewind{})
}

// WriteAsJob is Write with a job's token.
func (r *Rig) WriteAsJob(op Op) (refused, broken error) {
	broken = r.commit(func(d *Draft, _ *State) {
		_, refused = d.Write(Request{Tenant: spec.DefaultTenant, By: "job", ByJob: true, Op: op})
	})
	return refused, broken
}

// WriteAs is Write for a caller of another name.
func (r *Rig) WriteAs(by string, op Op) (refused, broken error) {
	broken = r.commit(func(d *Draft, _ *State) { _, refused = d.Write(Request{Tenant: spec.DefaultTenant, By: by, Op: op}) })
	return refused, broken
}

// Write returns the answer to a request, and apart from it what is broken.
func (r *Rig) Write(id string, op Op) (reply Reply, refused, broken error) {
	broken = r.commit(func(d *Draft, _ *State) {
		reply, refused = d.Write(Request{ID: id, Tenant: spec.DefaultTenant, By: "ann", Op: op})
	})
	return reply, refused, broken
}

func NewTestWorker(name string, tags ...string) *AddWorker {
	return &AddWorker{Worker: record.Worker{Name: name, Instance: name, Address: name + ".test", Slots: 4, Tags: tags}}
}

// AllRuns includes the hidden ones.
func (s *State) AllRuns() []*record.Run { return s.runs.Values() }
