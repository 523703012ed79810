package nemesis

import (
	"context"
	"net/http"
	"time"

	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

// askTransfer ignores the answer: under other faults a transfer may well fail.
func (r *round) askTransfer(to *lab.Node) {
	_ = r.Lab.Ask(r.ctx, lab.Request{Method: http.MethodPost, Path: "/v1/cluster/transfer?to=" + to.Name})
}

func transfer(r *round) { r.askTransfer(r.strike(r.leaderFirst()[:2]...)[1]) }

// brokenTransfer freezes the successor in mid-transfer, and then hands leadership
// back to the server whose transfer was interrupted.
func brokenTransfer(r *round) {
	nodes := r.strike(r.leaderFirst()[:2]...)
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		r.askTransfer(nodes[1])
	}()
	r.hold(0, 5*time.Millisecond)
	nodes[1].Pause()
	r.holdTimeouts(0, 4)
	nodes[1].Resume()
	<-asked
	r.holdTimeouts(1, 3)
	r.askTransfer(nodes[0])
}

// compactLog writes until the log that an absent server needs has been compacted.
func (r *round) compactLog() {
	r.Clients.Burst(r.ctx, 3*lab.SnapshotEntries)
	r.holdTimeouts(2, 4)
}

func snapshotFollower(r *round) {
	follower := r.strike(r.leaderFirst()[1])[0]
	follower.Kill()
	r.compactLog()
	follower.Start()
}

// snapshotLeader returns a leader whose uncommitted tail conflicts with the
// snapshot that it must install.
func snapshotLeader(r *round) {
	nodes := r.leaderFirst()
	r.filter(lab.Between(r.strike(nodes[0]), nodes[1:])...)
	r.compactLog()
	r.filter()
}

// replaceServer adds the spare and removes a voter, in either order. The one
// removed is the next spare.
func replaceServer(r *round) {
	if !r.await(r.Lab.Whole) {
		return
	}
	old := r.strike(r.minority()[0])[0]
	spare := r.strike(lab.Without(r.Lab.Servers(), r.Lab.Voters()...)...)
	add := func() {
		r.Lab.SetVoters(append(r.Lab.Voters(), spare...))
		start(spare)
	}
	if r.rand.IntN(2) == 0 {
		add()
		r.await(r.Lab.Whole)
		r.remove(old)
	} else {
		r.remove(old)
		add()
	}
}

func (r *round) remove(n *lab.Node) {
	r.Lab.SetVoters(lab.Without(r.Lab.Voters(), n))
	n.Wipe()
	// This goes on past the end of the faults, as it is part of healing.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 3*waitLimit)
	defer cancel()
	_ = lab.Await(ctx, func() error { // a server that stays is found in the quiet phase
		err := r.Lab.Ask(ctx, lab.Request{Method: http.MethodDelete, Path: "/v1/cluster/servers/" + n.Name})
		if _, code := lab.Classify(err); code == spec.CodeNotFound {
			return nil
		}
		return err
	})
}
