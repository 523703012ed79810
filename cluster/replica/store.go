// Package replica keeps each stored file on the disk of every server.
//
// A write is acknowledged once a majority of the voters has synced it. Every server
// compares its folder with the others' in the background, and fetches what it lacks.
// Blobs never change, so there is nothing to order and no leader is needed.
//
// Invariant: an acknowledged blob is on a server of every majority of the voters. A
// change of one voter keeps that true of the next majority, and before each change
// package cluster waits for CatchUp, so that changes cannot add up to a loss.
package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/blob/transfer"
	"github.com/titan/titan/fsm"
)

// callsPerServer bounds the calls to one server, and with them what a hung one can hold.
const callsPerServer = 16

// Server is a member of the Raft configuration.
type Server struct {
	ID, Name string
	Voter    bool
}

// Config describes a Store.
type Config struct {
	// Self is this server's id.
	Self string
	// Dir is the folder of blobs, and Reserve is as in disk.Options.
	Dir     string
	Reserve int64
	// SweepEvery is the time between two sweeps of the folder.
	SweepEvery time.Duration
	// Servers returns the latest configuration.
	Servers func() []Server
	// Dial connects to the server with an id, whose Store then serves the connection.
	Dial func(ctx context.Context, id string) (net.Conn, error)
	// State returns this server's state, which may be stale.
	State func() *fsm.State
	// Replayed reports whether State has passed all that it had reached before a restart.
	// Nil means that it has.
	Replayed func() bool
	// Format returns the cluster's format. The first has no stored files.
	Format func() int
	Logger *slog.Logger
}

// Store is one server's part of the replicated store, and a blob.Store for the whole.
type Store struct {
	config  Config
	disk    *disk.Store
	pool    transfer.Pool
	metrics *metrics
	// late holds the blobs that are acknowledged and still on their way to a server,
	// and repairs those that are being fetched.
	late, repairs transfer.Budget

	ctx       context.Context
	stop      context.CancelFunc
	passes    passes
	sweepSoon chan struct{}
	verifying *semaphore.Weighted

	mu    sync.Mutex
	calls map[string]*semaphore.Weighted
}

// New returns a store that does nothing in the background until Run.
func New(config Config) *Store {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	s := &Store{
		config: config, pool: transfer.Pool{Dial: config.Dial}, metrics: newMetrics(),
		late: transfer.NewBudget(2), repairs: transfer.NewBudget(2),
		sweepSoon: make(chan struct{}, 1), verifying: semaphore.NewWeighted(1), calls: map[string]*semaphore.Weighted{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.passes.wake = make(chan struct{}, 1)
	s.disk = disk.Open(config.Dir, disk.Options{Reserve: config.Reserve, Damaged: func(key blob.Key, cause error) {
		s.metrics.damage.Inc()
		config.Logger.Error("a stored file is damaged on this server's disk", "blob", key.String(), "error", cause)
		signal(s.passes.wake)
	}})
	return s
}

// Run catches up and sweeps until ctx ends, and then ends the store's transfers.
func (s *Store) Run(ctx context.Context) {
	context.AfterFunc(ctx, s.stop)
	defer s.pool.Close()
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	sweeper.Go(s.keepSweeping)
	s.keepUp()
}

// Local returns this server's own copies.
func (s *Store) Local() *disk.Store { return s.disk }

// configuration is the servers as of one moment, with this one first.
type configuration []Server

// configuration fails on a server that does not know itself to be a member, since what
// it does know may be from the distant past of the log.
func (s *Store) configuration() (configuration, error) {
	servers := slices.Clone(s.config.Servers())
	i := slices.IndexFunc(servers, func(server Server) bool { return server.ID == s.config.Self })
	if i < 0 {
		return nil, errors.New("this server has not joined the cluster yet")
	}
	servers[0], servers[i] = servers[i], servers[0]
	return servers, nil
}

func (c configuration) voters() (count int) {
	for _, server := range c {
		if server.Voter {
			count++
		}
	}
	return count
}

func (c configuration) majority() int { return c.voters()/2 + 1 }

// votersID is the same for the same voters, in any order.
func votersID(servers []Server) (id uint64) {
	for _, server := range servers {
		if server.Voter {
			hash := fnv.New64a()
			hash.Write([]byte(server.ID))
			id += hash.Sum64()
		}
	}
	return id
}

// callsTo returns the places for calls to a server.
func (s *Store) callsTo(id string) *semaphore.Weighted {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls[id] == nil {
		s.calls[id] = semaphore.NewWeighted(callsPerServer)
	}
	return s.calls[id]
}

// failures collects why servers could not do something.
type failures []string

// add keeps only the words: one server's blob.ErrFull is not the whole store's.
func (f *failures) add(server Server, err error) {
	*f = append(*f, fmt.Sprintf("server %s: %v", server.Name, err))
}

func (f failures) String() string { return strings.Join(slices.Sorted(slices.Values(f)), "; ") }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep waits for d or for wake, and reports whether the store is still running.
func (s *Store) sleep(d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}
