package gossip

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// Config says where to gossip and whom to join.
type Config struct {
	// Bind is the IP to listen on. Empty means 127.0.0.1.
	Bind string
	// Advertise is the IP that others use. Empty means Bind or, if that is
	// 0.0.0.0, a private address of this machine.
	Advertise string
	// Port is the gossip port itself: a server's P+2. Zero takes a free one.
	Port int
	// Join names servers as HOST[:P], by their HTTP port. It may include this
	// node, and a name may stand for several servers.
	Join []string
	// Key encrypts gossip. Nil leaves it plain.
	Key    []byte
	Meta   Meta
	Logger *slog.Logger

	// tune lets tests shorten memberlist's timers and cut its links.
	tune func(*memberlist.Config)
}

// Mesh is this process's part in the gossip.
type Mesh struct {
	list   *memberlist.Memberlist
	roster *roster
	joiner *joiner
	stop   context.CancelFunc

	// mu orders SetMeta and Close: memberlist panics on Leave after Shutdown.
	mu     sync.Mutex
	closed bool
}

const gossipInterval = 250 * time.Millisecond

// Start listens and returns. It joins in the background, for as long as any
// server that it was given or has seen is missing.
func Start(config Config) (*Mesh, error) {
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	seeds, err := parseSeeds(config.Join)
	if err != nil {
		return nil, err
	}
	bind := cmp.Or(config.Bind, "127.0.0.1")
	if _, err := netip.ParseAddr(bind); err != nil {
		return nil, fmt.Errorf("the address to bind must be an IP, not %q", bind)
	}
	if ip, err := netip.ParseAddr(config.Advertise); config.Advertise != "" && (err != nil || ip.IsUnspecified()) {
		return nil, fmt.Errorf("the address to advertise must be an IP that others can reach, not %q", config.Advertise)
	}
	if bind == "::" && config.Advertise == "" {
		return nil, fmt.Errorf("binding to %s needs an address to advertise", bind)
	}
	self := Member{Meta: config.Meta, Instance: rand.Text()[:12], started: time.Now().UnixNano()}
	encoded, err := encodeMeta(self.Meta, self.started)
	if err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(context.Background())
	debug := log.New(debugWriter{logger}, "", 0)
	network, err := listen(ctx, bind, config.Port, debug)
	if err != nil {
		stop()
		return nil, fmt.Errorf("listen for gossip: %w", err)
	}
	fail := func(err error) (*Mesh, error) {
		stop()
		_ = network.Shutdown()
		return nil, fmt.Errorf("start gossip: %w", err)
	}
	ip, port, err := network.FinalAdvertiseAddr(config.Advertise, network.GetAutoBindPort())
	if err != nil {
		return fail(err)
	}
	self.IP, self.Port = ip.String(), port

	r := &roster{
		self: self, encoded: encoded, others: map[string]Member{},
		changed: make(chan struct{}), serverLost: make(chan struct{}, 1),
	}
	c := memberlist.DefaultLANConfig()
	// A name that is new with each process never meets its former self at
	// another address, which memberlist would refuse.
	c.Name = self.Instance + ":" + self.Name
	c.Transport, c.AdvertiseAddr, c.AdvertisePort = network, self.IP, self.Port
	// The cluster id cannot be the label, as a new node does not know it yet.
	c.Label = "titan"
	c.SecretKey = config.Key
	c.Delegate, c.Events, c.Alive, c.Merge = r, r, r, r
	c.Logger = debug
	c.GossipInterval = gossipInterval
	c.TCPTimeout = 3 * time.Second
	// Setting up LZW costs more than the small packets that it would shorten.
	c.EnableCompression = false
	if config.tune != nil {
		config.tune(c)
	}
	list, err := memberlist.Create(c)
	if err != nil {
		return fail(err)
	}
	return &Mesh{list: list, roster: r, stop: stop, joiner: startJoiner(ctx, list, r, seeds, logger)}, nil
}

// Self returns this node as others see it.
func (m *Mesh) Self() Member {
	m.roster.mu.Lock()
	defer m.roster.mu.Unlock()
	return m.roster.self
}

// Members returns the members by name, this node among them. It includes those
// under suspicion, and leaves out one that a later process has replaced.
func (m *Mesh) Members() []Member { return m.roster.members() }

// Servers returns the members that are servers.
func (m *Mesh) Servers() []Member {
	return slices.DeleteFunc(m.Members(), func(member Member) bool { return member.Role != RoleServer })
}

// Changed returns a channel that is closed at the next change to Members or
// Refusal. Call it before reading those, so that no change is missed.
func (m *Mesh) Changed() <-chan struct{} {
	m.roster.mu.Lock()
	defer m.roster.mu.Unlock()
	return m.roster.changed
}

// Refusal says why this node is alone, if it knows no other server and one in
// its join list belongs to another cluster or has other credentials. The mesh
// logs that and keeps trying; the caller may prefer to stop.
func (m *Mesh) Refusal() error { return m.joiner.refusal() }

// SetMeta replaces this node's metadata, but for its name, without waiting for
// others to hear of it.
func (m *Mesh) SetMeta(meta Meta) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	self := m.Self()
	meta.Name = self.Name
	encoded, err := encodeMeta(meta, self.started)
	if err != nil || m.closed {
		return err
	}
	r := m.roster
	r.mu.Lock()
	same := slices.Equal(encoded, r.encoded)
	if !same {
		r.self.Meta, r.encoded = meta, encoded
		r.signal()
	}
	r.mu.Unlock()
	if !same {
		// The only error is that the broadcast is still going on. Zero would wait for it.
		_ = m.list.UpdateNode(time.Nanosecond)
		wake(m.joiner.announce)
	}
	return nil
}

// Close tells the others that this node leaves, and stops. It may be called again.
func (m *Mesh) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil
	}
	m.closed = true
	m.stop()
	m.joiner.tasks.Wait()
	// One round of gossip is enough, for the others pass the news on.
	_ = m.list.Leave(gossipInterval * 6 / 5)
	return m.list.Shutdown()
}
