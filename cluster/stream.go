package cluster

import (
	"errors"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/port"
)

// raftStream is Raft's view of the cluster port.
type raftStream struct {
	*port.Queue
	node *Node
}

// Dial repeats a recent failure without trying. Heartbeats, entries and votes all
// retry by themselves, and their TLS handshakes with a server that then refuses
// them would take the processor from the election.
func (s raftStream) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	n, p := s.node, peerOf(address)
	if err := n.directory.recentFailure(p.ID); err != nil {
		return nil, err
	}
	conn, err := n.dialPeer(n.ctx, p, raftByte)
	if errors.Is(err, errRefused) {
		n.directory.noteFailure(p.ID, err, n.config.stallTimeout()/2)
	} else if err != nil {
		n.directory.noteFailure(p.ID, err, n.config.ElectionTimeout/4)
	}
	return conn, err
}

func (s raftStream) Addr() net.Addr { return raftAddr(s.node.self.raftAddress()) }

type raftAddr string

func (raftAddr) Network() string  { return "titan" }
func (a raftAddr) String() string { return string(a) }
