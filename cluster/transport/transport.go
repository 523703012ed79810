package transport

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"golang.org/x/sync/singleflight"

	"github.com/titan/titan/cluster/store"
)

// Timeout bounds one message and its answer. Raft scales it up for a snapshot.
const Timeout = 3 * time.Second

// poolSize keeps a connection for entries, one for heartbeats and one for votes.
const poolSize = 3

// Config is what a Transport needs from its server.
type Config struct {
	Stream raft.StreamLayer
	Folder *store.Folder
	// ElectionTimeout paces heartbeats and retries.
	ElectionTimeout time.Duration
	// Replicating reports whether this server still leads in the term, with the
	// peer in its configuration.
	Replicating func(term uint64, peer raft.ServerID) bool
	// CommitIndex is Raft's.
	CommitIndex func() uint64
	// Prompt has Raft ask for its next heartbeats without a timer.
	Prompt func()
	// Writing reports whether Raft is in the term, and inside a write that has not hung.
	Writing func(term uint64) bool
	// Silenced stops all messages to others while it is true, and Abstaining
	// only those that would make this server the leader.
	Silenced, Abstaining func() bool
	// Snapshotting is held while a snapshot is installed. Raft would let a local
	// one that finishes later take its place.
	Snapshotting sync.Locker
	// Fatal is told of a failure after which Raft must not go on.
	Fatal      func(error)
	Logger     *slog.Logger
	RaftLogger hclog.Logger
}

// Transport is a raft.Transport. It embeds the concrete type, not the interface,
// because Raft looks for RequestPreVote and Close, and without the first turns
// pre-vote off.
type Transport struct {
	*raft.NetworkTransport
	config  Config
	started time.Time
	// beats lets all heartbeats wait on the one alarm.
	beats singleflight.Group
	alarm alarm

	inbox     chan raft.RPC
	campaign  chan struct{}
	carriers  chan func()
	closed    chan struct{}
	closeOnce sync.Once
	pumping   sync.WaitGroup

	leaderCommit atomic.Uint64
	held         atomic.Pointer[hold]

	mu    sync.Mutex
	peers map[raft.ServerID]*Progress
}

var (
	_ raft.WithPreVote = (*Transport)(nil)
	_ raft.WithClose   = (*Transport)(nil)
)

// New starts a transport on the stream, which it then owns.
func New(config Config) (*Transport, error) {
	alarm, err := newAlarm()
	if err != nil {
		return nil, err
	}
	t := &Transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream:  config.Stream,
			Logger:  config.RaftLogger,
			Timeout: Timeout,
			MaxPool: poolSize,
			// The scheduler keeps one entry in flight, so a pipeline would only
			// add goroutines to the path of every commit.
			MaxRPCsInFlight:         1,
			MsgpackUseNewTimeFormat: true,
		}),
		config:   config,
		started:  time.Now(),
		alarm:    alarm,
		inbox:    make(chan raft.RPC),
		campaign: make(chan struct{}, 1),
		carriers: make(chan func()),
		closed:   make(chan struct{}),
		peers:    map[raft.ServerID]*Progress{},
	}
	t.pumping.Go(t.pump)
	return t, nil
}

// SetHeartbeatHandler does nothing. The handler would run beside Raft's main
// loop, and could raise the term in the middle of an append from the deposed
// leader, after which replicas commit different entries (hashicorp/raft#695).
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {}

// Consumer returns the messages for Raft.
func (t *Transport) Consumer() <-chan raft.RPC { return t.inbox }

// Campaign starts an election without the wait for a leader that cannot exist.
func (t *Transport) Campaign() {
	select {
	case t.campaign <- struct{}{}:
	default:
	}
}

// LeaderCommit returns the highest commit index that any leader has sent.
func (t *Transport) LeaderCommit() uint64 { return t.leaderCommit.Load() }

// Close stops the transport. It may be called again.
func (t *Transport) Close() error {
	t.closeOnce.Do(func() {
		close(t.closed)
		t.alarm.close()
	})
	err := t.NetworkTransport.Close()
	t.pumping.Wait()
	return err
}

// pause waits for d, and reports whether the transport is still open.
func (t *Transport) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-t.closed:
		return false
	}
}
