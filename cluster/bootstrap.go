package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/store"
	"github.com/titan/titan/fsm"
)

// pollerMemory is how long a server that polled this one is named to others.
const pollerMemory = 30 * time.Second

// bootstrapping is a new server's part in starting a cluster.
//
// The new server with the lowest id founds it, after polling every other new
// server that it knows of. Each names those that it knows, and those that have
// polled it. So of two would-be founders that share any server, one learns of
// the other and must poll it, and a server that is founding or has founded
// refuses a poll: gossip may be late or partial, but only one cluster results.
//
// The cluster starts in the newest format that all of them support. Each records
// that before it takes the cluster's id, so whichever leads first knows it.
type bootstrapping struct {
	// deciding is held while founding, and while the cluster id is set.
	deciding sync.Mutex

	mu sync.Mutex
	// polling is set from the moment that this server knows that it is the founder.
	polling bool
	pollers map[peer]time.Time
	// clustered are the addresses at which a server of some cluster was seen. Each
	// bars founding, even while that server is stopped to be recovered, until a
	// new server is seen in its place.
	clustered map[string]bool
}

// newServers returns the new servers that would found a cluster with this one.
// The caller holds the lock.
func (n *Node) newServers() map[string]peer {
	found := map[string]peer{n.self.ID: n.self}
	for _, seen := range n.mesh.Servers() {
		if seen.ClusterID != "" {
			n.bootstrapping.clustered[seen.ClusterAddress()] = true
			continue
		}
		delete(n.bootstrapping.clustered, seen.ClusterAddress())
		if seen.BootstrapExpect == n.config.BootstrapExpect {
			found[seen.ServerID] = peer{ID: seen.ServerID, Name: seen.Name, Address: seen.ClusterAddress()}
		}
	}
	maps.DeleteFunc(n.bootstrapping.pollers, func(_ peer, at time.Time) bool { return time.Since(at) > pollerMemory })
	for poller := range n.bootstrapping.pollers {
		found[poller.ID] = poller
	}
	return found
}

func (n *Node) answerPoll(from peer) ([]peer, error) {
	n.bootstrapping.mu.Lock()
	defer n.bootstrapping.mu.Unlock()
	others := n.newServers()
	switch {
	case len(n.bootstrapping.clustered) > 0 || n.ClusterID() != "" || len(n.servers()) > 0:
		return nil, unavailable("server %s knows of a cluster that exists", n.self.Name)
	case n.bootstrapping.polling:
		return nil, unavailable("server %s is founding a cluster itself", n.self.Name)
	}
	n.bootstrapping.pollers[from] = time.Now()
	return slices.Collect(maps.Values(others)), nil
}

// beginPoll returns the servers to poll if founding falls to this one, and
// otherwise says what it waits for.
func (n *Node) beginPoll() (map[string]peer, error) {
	n.bootstrapping.mu.Lock()
	defer n.bootstrapping.mu.Unlock()
	known, expect := n.newServers(), n.config.BootstrapExpect
	ids := slices.Sorted(maps.Keys(known))
	switch {
	case len(n.bootstrapping.clustered) > 0:
		return nil, errors.New("a server of an existing cluster was in sight and is gone; start it again, or restart this server to found a new cluster")
	case expect == 0:
		return nil, errors.New("no server in --join belongs to a cluster yet; to found one, give the servers --bootstrap-expect")
	case len(ids) < expect:
		return nil, fmt.Errorf("%d of the %d servers that found the cluster are in sight; each needs --bootstrap-expect %d", len(ids), expect, expect)
	}
	names := map[string]bool{}
	for _, id := range ids {
		if p := known[id]; names[p.Name] {
			return nil, fmt.Errorf("two servers are named %s: give each its own --name", p.Name)
		}
		names[known[id].Name] = true
	}
	if ids[0] != n.self.ID {
		return nil, fmt.Errorf("server %s is to found the cluster", known[ids[0]].Name)
	}
	n.bootstrapping.polling = true
	return known, nil
}

func (n *Node) endPoll() {
	n.bootstrapping.mu.Lock()
	defer n.bootstrapping.mu.Unlock()
	n.bootstrapping.polling = false
}

// bootstrap starts a cluster if that falls to this server, or says what it waits for.
func (n *Node) bootstrap(ctx context.Context) error {
	n.bootstrapping.deciding.Lock()
	defer n.bootstrapping.deciding.Unlock()
	switch {
	case n.ClusterID() != "":
		return nil
	case len(n.servers()) > 0:
		// An earlier try stopped between the last two steps below.
		return n.enter(store.NewID())
	}
	known, err := n.beginPoll()
	if err != nil {
		return err
	}
	defer n.endPoll()
	ids, format := slices.Sorted(maps.Keys(known)), fsm.Format
	for unpolled := slices.Clone(ids[1:]); len(unpolled) > 0; unpolled = unpolled[1:] {
		answer, err := n.call(ctx, known[unpolled[0]], request{Op: opPoll})
		if err != nil {
			return err
		}
		format = min(format, answer.format())
		for _, other := range answer.Others {
			if _, polled := known[other.ID]; !polled {
				known[other.ID] = other
				unpolled = append(unpolled, other.ID)
			}
		}
	}

	var configuration raft.Configuration
	for _, id := range ids[:n.config.BootstrapExpect] {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: raft.ServerID(id), Address: known[id].raftAddress()})
	}
	if err = errors.Join(n.folder.SetFormat(format), n.folder.ResetTerm()); err == nil {
		err = n.await(ctx, n.raft.BootstrapCluster(configuration))
	}
	if err != nil {
		return fmt.Errorf("found the cluster: %w", err)
	}
	if err := n.enter(store.NewID()); err != nil {
		return err
	}
	n.transport.Campaign()
	return nil
}

// adopt makes a new server a part of the cluster that has called on it.
func (n *Node) adopt(cluster string, format int) error {
	n.bootstrapping.deciding.Lock()
	defer n.bootstrapping.deciding.Unlock()
	if n.ClusterID() != "" || len(n.servers()) > 0 {
		return nil
	}
	if err := n.folder.SetFormat(format); err != nil {
		return err
	}
	return n.enter(cluster)
}

func (n *Node) enter(cluster string) error {
	if err := n.folder.UpdateIdentity(func(identity *store.Identity) { identity.Cluster = cluster }); err != nil {
		return err
	}
	n.logger.Info("entered a cluster", "cluster", cluster, "id", n.self.ID)
	return n.announceMeta()
}
