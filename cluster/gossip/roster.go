package gossip

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/memberlist"
)

// maxFormer bounds the addresses of vanished servers that are tried again.
const maxFormer = 16

// foreignMark is in every refusal of another cluster's node. Join flattens its
// errors to text, so this is how the joiner recognises one.
const foreignMark = "belongs to cluster"

// roster is this process's copy of the membership, and memberlist's delegate.
// Delegates run under memberlist's lock, so nothing here blocks or calls it.
type roster struct {
	mu      sync.Mutex
	self    Member
	encoded []byte
	others  map[string]Member // by gossip name
	former  []string          // gossip addresses of servers seen, oldest first
	changed chan struct{}
	// serverLost wakes the joiner.
	serverLost chan struct{}
}

func (r *roster) signal() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// clusterID is this node's own or, lacking one, that of the members it knows.
// Without that, a new node that was given the servers of two clusters would
// bridge them.
func (r *roster) clusterID() string {
	if r.self.ClusterID != "" {
		return r.self.ClusterID
	}
	for _, member := range r.others {
		if member.Role == RoleServer && member.ClusterID != "" {
			return member.ClusterID
		}
	}
	return ""
}

func foreign(member Member, clusterID string) bool {
	return clusterID != "" && member.ClusterID != "" && member.ClusterID != clusterID
}

func (r *roster) members() []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	members := []Member{r.self}
	// Only members that share a socket or a server id can replace each other.
	sharing := map[string][]Member{}
	for _, member := range r.others {
		// A member that had no cluster when it was let in may have one now.
		if foreign(member, r.self.ClusterID) {
			continue
		}
		members = append(members, member)
	}
	for _, member := range members {
		sharing[member.gossipAddress()] = append(sharing[member.gossipAddress()], member)
		if member.ServerID != "" {
			sharing[member.ServerID] = append(sharing[member.ServerID], member)
		}
	}
	members = slices.DeleteFunc(members, func(old Member) bool {
		if old.Instance == r.self.Instance {
			return false
		}
		return slices.ContainsFunc(slices.Concat(sharing[old.gossipAddress()], sharing[old.ServerID]), func(m Member) bool {
			// This process is alive whatever the clocks said.
			return m.Instance == r.self.Instance || m.replaces(old)
		})
	})
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Instance, b.Instance))
	})
	return members
}

func (r *roster) formerServers() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.former)
}

// NotifyAlive keeps out another cluster's nodes, which are heard of without a
// join when a port changes hands.
func (r *roster) NotifyAlive(node *memberlist.Node) error {
	member, err := decodeMember(node)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Refusing news of a known member would leave its old metadata standing.
	if _, known := r.others[node.Name]; known || member.Instance == r.self.Instance {
		return nil
	}
	return r.admit(member)
}

// NotifyMerge refuses a join, in either direction, with another cluster.
func (r *roster) NotifyMerge(nodes []*memberlist.Node) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var refusal error
	blank := false
	for _, node := range nodes {
		if _, known := r.others[node.Name]; known || node.State != memberlist.StateAlive {
			continue
		}
		member, err := decodeMember(node)
		if err != nil {
			return err
		}
		if member.Role == RoleServer {
			refusal = cmp.Or(refusal, r.admit(member))
			blank = blank || member.ClusterID == "" && member.Instance != r.self.Instance
		}
	}
	// A server of no cluster lists a dead one as alive for some seconds, as after
	// a recovery. What it says is reason to try again, and not to give up.
	if refusal != nil && blank {
		return errors.New("it lists a server of another cluster")
	}
	return refusal
}

func (r *roster) admit(member Member) error {
	if own := r.clusterID(); foreign(member, own) {
		return fmt.Errorf("%s %s %s %s, and %s to cluster %s", member.Role, member.Name, foreignMark, member.ClusterID, r.self.Name, own)
	}
	return nil
}

// NotifyJoin records a member.
func (r *roster) NotifyJoin(node *memberlist.Node) {
	member, err := decodeMember(node)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || member.Instance == r.self.Instance {
		return
	}
	r.others[node.Name] = member
	if member.Role == RoleServer {
		address := member.gossipAddress()
		r.former = append(slices.DeleteFunc(r.former, func(a string) bool { return a == address }), address)
		r.former = r.former[max(0, len(r.former)-maxFormer):]
	}
	r.signal()
}

// NotifyUpdate records a member's new metadata.
func (r *roster) NotifyUpdate(node *memberlist.Node) { r.NotifyJoin(node) }

// NotifyLeave forgets a member that left or was declared dead.
func (r *roster) NotifyLeave(node *memberlist.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	member, known := r.others[node.Name]
	if !known {
		return
	}
	delete(r.others, node.Name)
	r.signal()
	if member.Role == RoleServer {
		wake(r.serverLost)
	}
}

// NodeMeta returns this node's metadata.
func (r *roster) NodeMeta(int) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.encoded
}

// Titan sends nothing through gossip but metadata.

func (*roster) NotifyMsg([]byte)                {}
func (*roster) GetBroadcasts(int, int) [][]byte { return nil }
func (*roster) LocalState(bool) []byte          { return nil }
func (*roster) MergeRemoteState([]byte, bool)   {}

func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
