package cluster

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// peer is a server as the others know it.
type peer struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Address is where its cluster port was when this was written.
	Address string `json:"address"`
}

// raftAddress is what Raft holds as the server's address. Raft records votes and
// pools connections by it, so it includes the id: two servers that swap places
// are not mistaken for each other. It also keeps the name of a dead server known.
func (p peer) raftAddress() raft.ServerAddress {
	return raft.ServerAddress(p.Name + "/" + p.ID + "/" + p.Address)
}

func peerOf(address raft.ServerAddress) peer {
	name, rest, _ := strings.Cut(string(address), "/")
	id, place, _ := strings.Cut(rest, "/")
	return peer{ID: id, Name: name, Address: place}
}

func (p peer) httpAddress() string {
	host, text, _ := net.SplitHostPort(p.Address)
	clusterPort, err := strconv.Atoi(text)
	if err != nil {
		return ""
	}
	return net.JoinHostPort(host, strconv.Itoa(clusterPort-1))
}

// server is a peer in the Raft configuration.
type server struct {
	peer
	voter bool
}

// servers returns the latest configuration, which may not be committed.
func (n *Node) servers() []server {
	configured := n.raft.GetConfiguration().Configuration().Servers
	servers := make([]server, len(configured))
	for i, s := range configured {
		servers[i] = server{peer: peerOf(s.Address), voter: s.Suffrage == raft.Voter}
	}
	return servers
}

func votersOf(servers []server) []server {
	return slices.DeleteFunc(slices.Clone(servers), func(s server) bool { return !s.voter })
}

func findServer(servers []server, id string) (server, bool) {
	if i := slices.IndexFunc(servers, func(s server) bool { return s.ID == id }); i >= 0 {
		return servers[i], true
	}
	return server{}, false
}

func majority(voters int) int { return voters/2 + 1 }

// directory remembers how the last connection with each server went.
type directory struct {
	mu      sync.Mutex
	entries map[string]contact
}

type contact struct {
	greeting greeting
	// failure is why it could not be reached, and stands until the given time.
	failure error
	until   time.Time
}

func (d *directory) set(id string, c contact) {
	// Only replaced servers make it grow, and the rest soon connect again.
	if d.entries == nil || len(d.entries) > 16*MaxServers {
		d.entries = map[string]contact{}
	}
	d.entries[id] = c
}

// record also forgets a failure, so that a server that is back is not kept waiting.
func (d *directory) record(g greeting) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.set(g.From.ID, contact{greeting: g})
}

func (d *directory) lookup(id string) greeting {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.entries[id].greeting
}

func (d *directory) noteFailure(id string, err error, lasts time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.set(id, contact{greeting: d.entries[id].greeting, failure: err, until: time.Now().Add(lasts)})
}

func (d *directory) recentFailure(id string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.entries[id]; time.Now().Before(c.until) {
		return c.failure
	}
	return nil
}

// addressesOf returns where a server may be, likeliest first. Gossip is what rescues
// a cluster whose addresses have all changed.
func (n *Node) addressesOf(p peer) []string {
	var addresses []string
	add := func(address string) {
		if address != "" && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	for _, seen := range n.mesh.Servers() {
		if seen.ServerID == p.ID {
			add(seen.ClusterAddress())
		}
	}
	add(n.directory.lookup(p.ID).From.Address)
	add(p.Address)
	return addresses
}
