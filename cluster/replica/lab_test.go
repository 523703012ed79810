package replica

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/fsm"
)

// lab is a cluster of stores on real folders and sockets, whose configuration and
// state the test sets. Nothing happens in the background unless the test asks.
type lab struct {
	*testing.T
	state atomic.Pointer[fsm.State]

	mu      sync.Mutex
	servers []Server
	nodes   map[string]*node
}

type node struct {
	*Store
	address string
	// stop takes the server away for good.
	stop func()
	// view, if set, is the configuration that this server believes in.
	view atomic.Pointer[[]Server]
	// read counts the bytes that came on the connections that it made.
	read atomic.Int64
}

func newLab(t *testing.T, names ...string) *lab {
	l := &lab{T: t, nodes: map[string]*node{}}
	l.state.Store(fsm.New())
	for _, name := range names {
		l.add(name, true, nil)
	}
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) add(name string, voter bool, change func(*Config)) *node {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.must(err)
	n := &node{address: listener.Addr().String()}
	config := Config{
		Self: name, Dir: filepath.Join(l.TempDir(), "blobs"), SweepEvery: time.Hour,
		State: l.state.Load, Format: func() int { return firstFormat },
		Servers: func() []Server {
			if view := n.view.Load(); view != nil {
				return *view
			}
			return l.configuration()
		},
		Dial: func(ctx context.Context, id string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", l.node(id).address)
			return countingConn{conn, &n.read}, err
		},
	}
	if change != nil {
		change(&config)
	}
	n.Store = New(config)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { n.Serve(conn) })
		}
	})
	n.stop = sync.OnceFunc(func() {
		n.Store.stop()
		n.pool.Close()
		_ = listener.Close()
		serving.Wait()
	})
	l.Cleanup(func() {
		// A copy that outlasts its Put must not write to a folder that is being removed.
		n.stop()
		_ = n.callsTo(name).Acquire(context.Background(), callsPerServer)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.servers, l.nodes[name] = append(l.servers, Server{ID: name, Name: name, Voter: voter}), n
	return n
}

type countingConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countingConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.read.Add(int64(n))
	return n, err
}

func (l *lab) node(name string) *node {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nodes[name]
}

func (l *lab) configuration() []Server {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.servers)
}

// closeAttempts makes garbage of what the attempts up to a fence stored.
func (l *lab) closeAttempts(last uint64) {
	state := fsm.New()
	state.LastFence = last
	l.state.Store(state)
}

func sample(fence uint64, size int) (blob.Key, []byte) {
	data := blobtest.Bytes(byte(fence), size)
	return blob.Key{Owner: blob.AttemptOwner(fence), Hash: blob.Sum(data)}, data
}

// plant puts a blob straight on the disks of some servers.
func (l *lab) plant(fence uint64, size int, names ...string) blob.Key {
	key, data := sample(fence, size)
	for _, name := range names {
		l.must(l.node(name).disk.Put(l.Context(), key, data))
	}
	return key
}

func (l *lab) damage(key blob.Key, names ...string) {
	for _, name := range names {
		data, err := os.ReadFile(l.node(name).disk.Path(key))
		if !errors.Is(err, os.ErrNotExist) {
			data[0]++
			l.must(os.WriteFile(l.node(name).disk.Path(key), data, 0o600))
		}
	}
}

func (l *lab) wantGood(key blob.Key, names ...string) {
	l.Helper()
	for _, name := range names {
		if err := l.node(name).disk.Check(l.Context(), key); err != nil {
			l.Fatalf("server %s: %v", name, err)
		}
	}
}

// settle waits for the copies that a server's writes have left under way.
func (l *lab) settle(n *node) {
	for _, server := range l.configuration() {
		l.must(n.callsTo(server.ID).Acquire(l.Context(), callsPerServer))
		n.callsTo(server.ID).Release(callsPerServer)
	}
}

func full(c *Config) { c.Reserve = 1 << 60 }
