package transport

import (
	"context"

	"github.com/hashicorp/raft"
)

// hold keeps the replication to one follower waiting.
type hold struct {
	peer            raft.ServerID
	parked, release chan struct{}
}

// WithReplicationHeld calls do while Raft's replication to the peer waits in this
// transport. Heartbeats go on. Calls must not overlap.
//
// It is for changing the peer's address, which Raft writes under a lock that its
// replication does not always take to read it.
func (t *Transport) WithReplicationHeld(ctx context.Context, peer raft.ServerID, do func()) error {
	h := &hold{peer: peer, parked: make(chan struct{}), release: make(chan struct{})}
	t.held.Store(h)
	defer close(h.release)
	defer t.held.Store(nil)
	select {
	case <-h.parked:
		do()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *Transport) yield(peer raft.ServerID, term uint64) {
	h := t.held.Load()
	if h == nil || h.peer != peer || !t.config.Replicating(term, peer) {
		return
	}
	select {
	case h.parked <- struct{}{}:
		<-h.release
	case <-h.release:
	}
}
