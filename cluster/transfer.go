package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/spec"
)

// Transfer hands the leadership to the named voter, or with "" to any that is up
// to date. Only the leader can. Writes wait while it happens.
func (n *Node) Transfer(ctx context.Context, to string) error {
	_, err := n.handOver(ctx, to)
	return err
}

// Resign readies the node to stop: it is no longer ready, stands in no election,
// and hands the leadership over if it has it and there is a voter to take it.
func (n *Node) Resign(ctx context.Context) {
	n.resigned.Store(true)
	if n.raft.State() != raft.Leader || len(votersOf(n.servers())) < 2 || n.silenced() {
		return
	}
	// A leader of a moment ago may have yet to pass its barrier.
	if view := n.leadership.view(); view.leading == nil {
		sleep(ctx, n.config.ElectionTimeout, view.changed)
	}
	if _, err := n.handOver(ctx, ""); err != nil {
		n.logger.Warn("stopping without handing the leadership over", "error", err)
	}
}

// handOver returns the new leader.
func (n *Node) handOver(ctx context.Context, to string) (peer, error) {
	t := n.leadership.view().leading
	if t == nil {
		return peer{}, errNotLeader
	}
	candidates := slices.DeleteFunc(votersOf(n.servers()), func(s server) bool { return s.ID == n.self.ID })
	if to != "" {
		target, err := pick(n.servers(), to)
		switch {
		case err != nil:
			return peer{}, err
		case target.ID == n.self.ID:
			return n.self, nil
		case !target.voter:
			return peer{}, spec.Errorf(spec.CodeConflict, "%s is still catching up, and cannot lead yet", target.Name)
		}
		candidates = []server{target}
	}
	if len(candidates) == 0 {
		return peer{}, spec.Errorf(spec.CodeConflict, "there is no other voter to hand the leadership to")
	}
	// Writes are held only for a server that is likely to take over.
	slices.SortStableFunc(candidates, func(a, b server) int {
		return n.transport.Progress(raft.ServerID(b.ID), t.term).Current.Compare(n.transport.Progress(raft.ServerID(a.ID), t.term).Current)
	})
	var err error
	for _, candidate := range candidates {
		if !n.awaitCurrent(ctx, t, candidate.peer) {
			err = spec.Errorf(spec.CodeConflict, "%s is down or behind, and cannot take the leadership", candidate.Name)
		} else if err = n.transferTo(ctx, t, candidate.peer); err == nil {
			return n.awaitSuccessor(ctx, t, candidate.peer, to != "")
		}
		if t.ctx.Err() != nil {
			return peer{}, errNotLeader
		}
	}
	return peer{}, err
}

// transferTo starts Raft's transfer only once the target has every entry and no
// more can come. Raft then has nothing to replicate as part of it, which is the
// step in which it can get stuck for good (hashicorp/raft#696).
func (n *Node) transferTo(ctx context.Context, t *leaderTerm, target peer) error {
	n.appending.Lock()
	defer n.appending.Unlock()
	ctx, cancel := context.WithTimeout(ctx, n.config.stallTimeout())
	defer cancel()
	if err := n.await(ctx, n.raft.Barrier(n.config.stallTimeout())); err != nil {
		return err
	}
	for pause := time.Millisecond; !n.hasWholeLog(t, target) || n.mayHandBack(ctx, target); pause = min(2*pause, 16*time.Millisecond) {
		if !sleep(ctx, pause, nil) || !n.leads(t.term) {
			return unavailable("%s did not catch up in time to take the leadership", target.Name)
		}
	}
	n.logger.Info("handing the leadership over", "to", target.Name)
	if err := n.await(ctx, n.raft.LeadershipTransferToServer(raft.ServerID(target.ID), target.raftAddress())); err != nil && n.leads(t.term) {
		return unavailable("%s did not take the leadership", target.Name)
	}
	return nil
}

// awaitSuccessor returns the new leader once it is serving. With onlyTarget, any other is an error.
func (n *Node) awaitSuccessor(ctx context.Context, old *leaderTerm, target peer, onlyTarget bool) (peer, error) {
	ctx, cancel := context.WithTimeout(ctx, n.config.stallTimeout())
	defer cancel()
	for {
		view, wait := n.leadership.view(), time.Hour
		switch {
		case view.leader.ID == "" || view.leading == old:
		case view.leading != nil || (onlyTarget && view.leader.ID != target.ID):
			return peer{}, unavailable("the transfer was interrupted, and %s was elected", view.leader.Name)
		default:
			// It takes requests only once it has committed an entry of its own term.
			if answer, _ := n.probe(ctx, view.leader); answer.Leader.ID == view.leader.ID {
				return view.leader, nil
			}
			wait = 10 * time.Millisecond
		}
		if !sleep(ctx, wait, view.changed) {
			return peer{}, unavailable("the transfer was interrupted, and there is no leader yet")
		}
	}
}
