package fsm

import (
	"bytes"
	"fmt"
	"time"

	"github.com/titan/titan/spec"
)

var testEpoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// rig is a leader and a follower on one log. The follower can be restored from
// its own snapshot at any point, and must always end with the leader's bytes.
type rig struct {
	leader, follower *State
	now              time.Time
	maxOpen          int
	entries          [][]byte
}

func newRig() *rig { return &rig{leader: New(), follower: New(), now: testEpoch} }

// commit drafts an entry on a clone, applies it to both servers, and checks that
// all three agree.
func (r *rig) commit(fill func(*Draft, *State)) error {
	before := r.leader.Clone()
	hashBefore := before.Hash()
	drafted := r.leader.Clone()
	draft := drafted.Draft(1, r.now, r.maxOpen)
	draft.Open()
	fill(draft, drafted)
	r.entries = draft.Entries()
	for _, entry := range r.entries {
		if len(entry) > MaxEntryBytes {
			return fmt.Errorf("an entry has %d bytes", len(entry))
		}
		index := r.leader.Index() + 1
		for _, s := range []*State{r.leader, r.follower} {
			if err := s.ApplyLog(index, 1, entry); err != nil {
				return err
			}
		}
		r.record(entry)
	}
	drafted.LogIndex = r.leader.Index()
	switch hash := r.leader.Hash(); {
	case drafted.Hash() != hash:
		return fmt.Errorf("the draft and the log led to different states")
	case r.follower.Hash() != hash:
		return fmt.Errorf("the follower differs from the leader")
	case before.Hash() != hashBefore:
		return fmt.Errorf("applying changed an earlier clone")
	}
	if err := before.CheckInvariants(); err != nil {
		return fmt.Errorf("an earlier clone: %w", err)
	}
	return r.leader.CheckInvariants()
}

func (r *rig) restoreFollower() error {
	var snapshot bytes.Buffer
	if err := r.follower.WriteSnapshot(&snapshot); err != nil {
		return err
	}
	restored, err := ReadSnapshot(&snapshot)
	r.follower = restored
	return err
}

func (r *rig) do(c Command) error {
	return r.commit(func(d *Draft, _ *State) { d.Do(c) })
}

// write returns the answer to a request, and apart from it what is broken.
func (r *rig) write(id string, op Op) (reply Reply, refused, broken error) {
	broken = r.commit(func(d *Draft, _ *State) {
		reply, refused = d.Write(Request{ID: id, Tenant: spec.DefaultTenant, By: "ann", Op: op})
	})
	return reply, refused, broken
}

func testWorker(name string, tags ...string) *AddWorker {
	return &AddWorker{Worker: Worker{Name: name, Instance: name, Address: name + ".test", Slots: 4, Tags: tags}}
}
