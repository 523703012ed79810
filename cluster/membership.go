package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/spec"
)

// admit answers a server that announces itself to the leader. A new one is added
// as a non-voter, so that the majority does not wait while it copies the state.
func (n *Node) admit(ctx context.Context, caller greeting, admitted bool) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	// A deposed leader must not tell a server that it was removed, and an upgrade
	// whose outcome was unknown must be applied before the format is checked.
	if err := n.confirm(ctx); err != nil {
		return err
	}
	if err := n.checkFormat(caller); err != nil {
		return err
	}
	p, servers := caller.From, n.servers()
	known, configured := findServer(servers, p.ID)
	if !configured && admitted {
		return spec.Errorf(spec.CodeConflict, "server %s was removed from cluster %s: "+
			"to join it again, empty this server's data folder", p.Name, n.ClusterID())
	}
	if known.voter && known.peer == p {
		return nil
	}
	for _, other := range servers {
		if other.Name != p.Name || other.ID == p.ID {
			continue
		}
		// A voter that was renamed must not be taken for a replacement.
		if known.voter || n.alive(ctx, other.peer) {
			if configured && !known.voter {
				_ = n.drop(ctx, p)
			}
			return spec.Errorf(spec.CodeConflict, "the server at %s is named %s too: give each its own --name", other.httpAddress(), p.Name)
		}
		if !other.voter {
			if err := n.drop(ctx, other.peer); err != nil {
				return err
			}
		}
	}
	switch {
	case known.peer == p:
		return nil
	case configured && known.Address != "" && p.ID != n.self.ID && n.clonedAt(ctx, known.peer, p):
		return errCopy(known.peer)
	case !configured && len(n.servers()) >= MaxServers:
		return spec.Errorf(spec.CodeFull, "the cluster has %d servers, which is the limit: remove one first", MaxServers)
	}
	if configured && p.ID != n.self.ID {
		return n.readdress(ctx, p)
	}
	if err := n.await(ctx, n.enqueue(func() raft.Future { return n.addNonvoter(p) })); err != nil {
		return err
	}
	if !configured {
		n.logger.Info("added a server", "server", p.Name, "id", p.ID, "address", p.httpAddress())
		signal(n.leadership.added)
	}
	return nil
}

func errCopy(original peer) error {
	return spec.Errorf(spec.CodeConflict, "the server at %s has the same id: this data folder is a copy of its own; "+
		"start a new server with an empty folder", original.httpAddress())
}

// addNonvoter adds a non-voter. For a known server it changes the address and leaves the vote alone.
func (n *Node) addNonvoter(p peer) raft.Future {
	return n.raft.AddNonvoter(raft.ServerID(p.ID), p.raftAddress(), 0, n.config.stallTimeout())
}

// readdress records the new name or address of a follower.
func (n *Node) readdress(ctx context.Context, p peer) error {
	ctx, cancel := context.WithTimeout(ctx, 2*n.config.stallTimeout())
	defer cancel()
	var future raft.Future
	if err := n.transport.WithReplicationHeld(ctx, raft.ServerID(p.ID), func() {
		future = n.enqueue(func() raft.Future { return n.addNonvoter(p) })
		// The commit may need this follower. Any answer from Raft's main loop
		// shows that the address is written, and this one needs only heartbeats.
		_ = n.await(ctx, n.raft.VerifyLeader())
	}); err != nil {
		return unavailable("the leader has yet to reach %s at its new address", p.Name)
	}
	return n.await(ctx, future)
}

// alive asks a server itself, since one that was just killed still looks well.
func (n *Node) alive(ctx context.Context, p peer) bool {
	if p.ID == n.self.ID {
		return true
	}
	_, err := n.probe(ctx, p)
	return err == nil
}

// clonedAt reports whether a server that claims to have moved is still at its old address.
func (n *Node) clonedAt(ctx context.Context, old, moved peer) bool {
	if old.Address == moved.Address {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := n.connect(ctx, old.Address, controlByte, old.ID)
	if err != nil {
		return false
	}
	_ = conn.Close()
	// One process that listens on every address answers with its new one.
	return n.directory.lookup(old.ID).From.Address == old.Address
}

// promote gives each non-voter its vote once it has caught up, for one term.
func (n *Node) promote(t *leaderTerm) {
	var warnAt time.Time
	for {
		wait := time.Hour
		for _, s := range n.servers() {
			if s.voter {
				continue
			}
			wait = n.config.ElectionTimeout / 2
			if !n.current(t, s.peer) {
				continue
			}
			if err := n.makeVoter(t, s.peer); err != nil && t.ctx.Err() == nil {
				if wait = n.config.stallTimeout() / 2; time.Now().After(warnAt) {
					warnAt = time.Now().Add(warnEvery)
					n.logger.Warn("cannot promote a server yet", "server", s.Name, "error", err)
				}
			}
		}
		if !sleep(t.ctx, wait, n.leadership.added) {
			return
		}
	}
}

// makeVoter makes a voter of a server, in place of the dead one of its name if any.
func (n *Node) makeVoter(t *leaderTerm, p peer) error {
	voters := votersOf(n.servers())
	if err := n.catchUp(t.ctx, p); err != nil {
		return fmt.Errorf("it lacks stored files: %w", err)
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	servers := n.servers()
	if !slices.Contains(servers, server{peer: p}) || !slices.Equal(voters, votersOf(servers)) {
		return nil
	}
	for _, other := range servers {
		if other.Name != p.Name || other.ID == p.ID {
			continue
		}
		if n.alive(t.ctx, other.peer) {
			return nil // it came back, and admit will turn the newcomer away
		}
		if err := n.drop(t.ctx, other.peer); err != nil {
			return err
		}
	}
	err := n.await(t.ctx, n.enqueue(func() raft.Future {
		return n.raft.AddVoter(raft.ServerID(p.ID), p.raftAddress(), 0, n.config.stallTimeout())
	}))
	if err == nil {
		n.logger.Info("promoted a server", "server", p.Name, "voters", len(votersOf(n.servers())))
	}
	return err
}

// current reports whether a server has lately had every committed entry.
func (n *Node) current(t *leaderTerm, p peer) bool {
	return p.ID == n.self.ID || time.Since(n.transport.Progress(raft.ServerID(p.ID), t.term).Current) < n.config.stallTimeout()
}

// Remove takes a server out of the cluster, by name or id, unless those that
// remain would lack a working majority. Only the leader can. If the server is
// running, it stops.
func (n *Node) Remove(ctx context.Context, name string) error {
	if err := n.confirm(ctx); err != nil {
		return err
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	t := n.leadership.view().leading
	if t == nil {
		return errNotLeader
	}
	servers := n.servers()
	target, err := pick(servers, name)
	if err != nil {
		return err
	}
	if target.voter {
		remaining := slices.DeleteFunc(votersOf(servers), func(s server) bool { return s.ID == target.ID })
		var down []string
		for _, s := range remaining {
			if !n.awaitCurrent(ctx, t, s.peer) {
				down = append(down, s.Name)
			}
		}
		if len(remaining) == 0 {
			return spec.Errorf(spec.CodeConflict, "%s is the only voter, and cannot be removed", target.Name)
		}
		if working := len(remaining) - len(down); working < majority(len(remaining)) {
			return spec.Errorf(spec.CodeConflict, "removing %s would lose the majority: %d of the %d remaining voters would work; "+
				"bring back or remove %s first", target.Name, working, len(remaining), strings.Join(down, ", "))
		}
		if err := n.checkFilesRemain(ctx, target.peer, remaining); err != nil {
			return err
		}
	}
	if target.ID != n.self.ID {
		return n.drop(ctx, target.peer)
	}
	// Raft lets a leader remove itself, but then leaves the rest to time out.
	successor, err := n.handOver(ctx, "")
	if err != nil {
		return err
	}
	_, err = n.call(ctx, successor, request{Op: opRemove})
	return err
}

// awaitCurrent reports whether a server answers now and is not behind. A new
// leader needs a moment to learn the second.
func (n *Node) awaitCurrent(ctx context.Context, t *leaderTerm, p peer) bool {
	if !n.alive(ctx, p) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, n.config.stallTimeout())
	defer cancel()
	for !n.current(t, p) {
		if !sleep(ctx, 10*time.Millisecond, nil) {
			return false
		}
	}
	return true
}

// pick finds a server by its id or its name.
func pick(servers []server, name string) (server, error) {
	if s, ok := findServer(servers, name); ok {
		return s, nil
	}
	var names, ids []string
	var match server
	for _, s := range servers {
		if names = append(names, s.Name); s.Name == name {
			match, ids = s, append(ids, s.ID)
		}
	}
	slices.Sort(names)
	switch len(ids) {
	case 0:
		return match, spec.Errorf(spec.CodeNotFound, "no server is named %q; the servers are %s", name, strings.Join(names, ", "))
	case 1:
		return match, nil
	}
	return match, spec.Errorf(spec.CodeConflict, "%s is being replaced; name it by its id, %s", name, strings.Join(ids, " or "))
}

func (n *Node) drop(ctx context.Context, p peer) error {
	err := n.await(ctx, n.enqueue(func() raft.Future {
		return n.raft.RemoveServer(raft.ServerID(p.ID), 0, n.config.stallTimeout())
	}))
	if err == nil {
		n.logger.Info("removed a server", "server", p.Name, "id", p.ID)
	}
	return err
}
