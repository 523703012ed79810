package cluster

import (
	"context"

	"github.com/hashicorp/raft"
)

// applied returns an entry up to which this server's state is known to reflect the log.
func (n *Node) applied() uint64 { return max(n.machine.applied.Load(), n.folder.Snapshot().Index) }

// hasApplied reports whether the state reflects the log up to an entry. Raft's applied
// index means only queued, and the machine hears of commands alone.
func (n *Node) hasApplied(target uint64) bool {
	for index := n.applied() + 1; index <= target; index++ {
		var entry raft.Log
		if n.folder.Logs().GetLog(index, &entry) != nil || entry.Type == raft.LogCommand {
			return false
		}
	}
	return true
}

// yieldWhileReplaying hands a leadership that has yet to begin serving to a follower that
// could serve at once. Raft elects by the log alone, so a server that has just come back
// can win with seconds of entries still to apply. It returns when ctx ends.
func (n *Node) yieldWhileReplaying(ctx context.Context, t *leaderTerm) {
	for sleep(ctx, n.config.ElectionTimeout/10, nil) {
		for _, s := range votersOf(n.servers()) {
			if s.ID == n.self.ID || !n.hasWholeLog(t, s.peer) {
				continue
			}
			if answer, _ := n.probe(ctx, s.peer); answer.Ready && answer.Leader.ID == n.self.ID && !n.hasApplied(answer.Applied) {
				n.yieldTo(t, s.peer)
				return
			}
		}
	}
}

// yieldTo is transferTo without the barrier, which would wait for the replay.
func (n *Node) yieldTo(t *leaderTerm, target peer) {
	n.appending.Lock()
	defer n.appending.Unlock()
	if n.leads(t.term) && n.hasWholeLog(t, target) {
		n.logger.Info("handing the leadership over, as this server is still applying its log", "to", target.Name)
		// If it fails, this server leads once it has caught up.
		_ = n.await(t.ctx, n.raft.LeadershipTransferToServer(raft.ServerID(target.ID), target.raftAddress()))
	}
}

// mayHandBack reports whether a follower that was made the leader now might yield to this
// server. A leader adopts its draft, so under load every follower applies later than it.
func (n *Node) mayHandBack(ctx context.Context, p peer) bool {
	if n.resigned.Load() {
		return false // it is not ready, and so is not yielded to
	}
	answer, err := n.probe(ctx, p)
	// The first release neither says what it has applied nor yields.
	return err != nil || answer.Applied > 0 && answer.Applied < n.machine.applied.Load()
}

func (n *Node) hasWholeLog(t *leaderTerm, p peer) bool {
	return n.transport.Progress(raft.ServerID(p.ID), t.term).Match >= n.raft.LastIndex()
}
