package cluster

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/fsm"
)

var errNotLeader = unavailable("this server is not the leader")

// Append commits an entry and returns once it is applied here. After an error
// the entry may still be committed. Called under Lead, it also fails if the entry
// went into a later term, where the state machine ignores it.
func (n *Node) Append(ctx context.Context, data []byte) error {
	if ctx.Err() != nil {
		return errNotLeader
	}
	// Raft keeps the slice, to send to followers and to cache.
	data = bytes.Clone(data)
	var future raft.ApplyFuture
	if err := n.await(ctx, n.enqueue(func() raft.Future {
		future = n.raft.Apply(data, n.config.stallTimeout())
		return future
	})); err != nil {
		return err
	}
	applied, _ := future.Response().(uint64)
	if applied == 0 {
		return unavailable("this server has stopped: %v", n.Err())
	}
	if term, ok := ctx.Value(termKey{}).(uint64); ok && term != applied {
		return unavailable("the leadership changed before the write was appended")
	}
	return nil
}

// enqueue hands something to Raft, outside any transfer. It runs on the caller's
// goroutine, so that a barrier issued after the caller gives up comes after it.
func (n *Node) enqueue(propose func() raft.Future) raft.Future {
	n.appending.RLock()
	defer n.appending.RUnlock()
	return propose()
}

// await waits for a future, which takes no context and can hang at shutdown.
func (n *Node) await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	case <-n.ctx.Done():
		err = raft.ErrRaftShutdown
	}
	refused := errors.Is(err, raft.ErrLeadershipTransferInProgress)
	if err == nil || refused {
		n.noteRefusal(refused)
	}
	switch {
	case err == nil:
		return nil
	case refused, errors.Is(err, raft.ErrNotLeader):
		return errNotLeader
	case errors.Is(err, raft.ErrEnqueueTimeout):
		return unavailable("the leader is too busy to take the request")
	case n.folder.LogFailure() != nil:
		return unavailable("the leader cannot write to its disk (%s), and the outcome is unknown", n.diskFault())
	case errors.Is(err, raft.ErrLeadershipLost):
		return unavailable("the leader lost its majority before the request was committed, and the outcome is unknown")
	}
	return unavailable("the outcome is unknown: %v", err)
}

func (n *Node) barrier(ctx context.Context) error {
	return n.await(ctx, n.enqueue(func() raft.Future { return n.raft.Barrier(n.config.stallTimeout()) }))
}

// reads lets all who wait share one barrier.
type reads struct {
	mu sync.Mutex
	// next is the round that has not been issued yet.
	next    *round
	running bool
}

type round struct {
	done chan struct{}
	err  error
}

// Read returns a view of the state that reflects every write acknowledged before
// the call. Only the leader can. The caller must not change it.
func (n *Node) Read(ctx context.Context) (*fsm.State, error) {
	if err := n.confirm(ctx); err != nil {
		return nil, err
	}
	return n.Stale(), nil
}

// ReadAnywhere is Read for any server. A follower asks the leader how far the state
// has come, and waits until its own is there.
func (n *Node) ReadAnywhere(ctx context.Context) (*fsm.State, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	view := n.leadership.view()
	if view.leading != nil {
		return n.Read(ctx)
	}
	if view.leader.ID == "" {
		return nil, unavailable("there is no leader: %s", n.WhyNoLeader())
	}
	answer, err := n.call(ctx, view.leader, request{Op: opConfirm})
	if err != nil {
		return nil, err
	}
	if n.Wait(ctx, func(s *fsm.State) bool { return s.Index() >= answer.Applied }) != nil {
		return nil, unavailable("this server is catching up with the leader")
	}
	return n.Stale(), nil
}

// Mark notes where the log ends. The function that it returns reports whether a
// view is as good as one that Read would have given at the mark. It is if it
// reflects an entry that this leader began to append afterwards: a majority then
// answered requests that were sent after the mark, which is a barrier's work.
//
// Raft's last index would not do. It leaves out an entry that is being written,
// and the followers may have answered that one long before.
func (n *Node) Mark() (confirms func(*fsm.State) bool) {
	t, last := n.leadership.view().leading, n.proposed.Load()
	return func(s *fsm.State) bool { return t != nil && s.Index() > last && n.leads(t.term) }
}

// confirm waits for a barrier that is issued after the call. VerifyLeader would
// be cheaper, but does not wait for the state machine, and counts answers to
// heartbeats that were sent before it.
func (n *Node) confirm(ctx context.Context) error {
	if n.leadership.view().leading == nil {
		return errNotLeader
	}
	r := &n.reads
	r.mu.Lock()
	if r.next == nil {
		r.next = &round{done: make(chan struct{})}
	}
	joined := r.next
	if !r.running {
		r.running = true
		go n.issueRounds()
	}
	r.mu.Unlock()
	select {
	case <-joined.done:
		return joined.err
	case <-ctx.Done():
		return unavailable("no majority confirmed the read in time: %v", ctx.Err())
	}
}

func (n *Node) issueRounds() {
	r := &n.reads
	for {
		r.mu.Lock()
		issued := r.next
		r.next, r.running = nil, issued != nil
		r.mu.Unlock()
		if issued == nil {
			return
		}
		issued.err = errNotLeader
		if t := n.leadership.view().leading; t != nil {
			issued.err = n.barrier(t.ctx)
		}
		close(issued.done)
	}
}
