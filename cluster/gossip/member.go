package gossip

import (
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/hashicorp/memberlist"
)

// Role says what a member is.
type Role string

// The roles of a member.
const (
	RoleServer Role = "server"
	RoleWorker Role = "worker"
)

// Meta is what a member says about itself.
type Meta struct {
	Role Role `json:"role"`
	// Name travels in the gossip name, and is fixed at Start.
	Name string `json:"-"`
	// ClusterID is empty until the member belongs to a cluster.
	ClusterID   string `json:"cluster,omitempty"`
	ServerID    string `json:"id,omitempty"`
	HTTPPort    int    `json:"http,omitempty"`
	ClusterPort int    `json:"port,omitempty"`
	Release     string `json:"release,omitempty"`
	// Format is the newest state machine format that a server supports.
	Format          int  `json:"format,omitempty"`
	BootstrapExpect int  `json:"expect,omitempty"`
	HasData         bool `json:"data,omitempty"`
	// Disk says in a few words why a server cannot write to its disk.
	Disk string `json:"disk,omitempty"`
	// Tags holds as many of a worker's tags as fit in a gossip message.
	Tags  []string `json:"tags,omitempty"`
	Slots int      `json:"slots,omitempty"`
}

// Member is a process that is not known to be dead.
type Member struct {
	Meta
	// Instance is new with each process.
	Instance string
	// IP and Port are where it gossips.
	IP   string
	Port int

	started int64
}

// HTTPAddress returns the host and port of a server's HTTP API.
func (m Member) HTTPAddress() string { return m.address(m.HTTPPort) }

// ClusterAddress returns the host and port of a server's cluster traffic.
func (m Member) ClusterAddress() string { return m.address(m.ClusterPort) }

func (m Member) gossipAddress() string { return m.address(m.Port) }

func (m Member) address(port int) string { return net.JoinHostPort(m.IP, strconv.Itoa(port)) }

// replaces reports whether m is a later process of the same node as old, which
// memberlist takes many seconds to declare dead.
func (m Member) replaces(old Member) bool {
	sameServer := m.ServerID != "" && m.ServerID == old.ServerID
	sameSocket := m.Port == old.Port && m.IP == old.IP
	return m.started > old.started && (sameServer || sameSocket)
}

// metaVersion is raised only for a change that older readers would misread.
const metaVersion = 1

type wireMeta struct {
	Version int   `json:"v"`
	Started int64 `json:"started"`
	Meta
}

// encodeMeta drops tags until the rest fits, because memberlist panics on more
// than MetaMaxSize. A worker's session carries all of its tags.
func encodeMeta(meta Meta, started int64) ([]byte, error) {
	meta.Tags = meta.Tags[:min(len(meta.Tags), memberlist.MetaMaxSize/len(`"x",`))]
	for {
		data, err := json.Marshal(wireMeta{Version: metaVersion, Started: started, Meta: meta})
		switch {
		case err != nil:
			return nil, err
		case len(data) <= memberlist.MetaMaxSize:
			return data, nil
		case len(meta.Tags) == 0:
			return nil, fmt.Errorf("gossip metadata is %d bytes, over the limit of %d", len(data), memberlist.MetaMaxSize)
		}
		meta.Tags = meta.Tags[:len(meta.Tags)-1]
	}
}

// decodeMember copies a node, which memberlist goes on to change in place.
func decodeMember(node *memberlist.Node) (Member, error) {
	var meta wireMeta
	if err := json.Unmarshal(node.Meta, &meta); err != nil || meta.Version != metaVersion {
		return Member{}, fmt.Errorf("%s at %s is not a Titan node that this release understands", node.Name, node.Address())
	}
	member := Member{Meta: meta.Meta, IP: node.Addr.String(), Port: int(node.Port), started: meta.Started}
	member.Instance, member.Name, _ = strings.Cut(node.Name, ":")
	return member, nil
}
