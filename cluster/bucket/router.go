// Package bucket sends stored files to the place that the state names: the servers'
// disks or a bucket. On the leader it also moves them there, and sweeps the bucket.
//
// A move lists its sources once, after the entry that began it. That misses nothing,
// because a write counts only if its place is still in use after it has ended. For a
// bucket the leader confirms that; on the disks each server checks it for its own copy.
package bucket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/s3"
	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
)

// Node is what a Router needs of a cluster.Node.
type Node interface {
	ClusterID() string
	Stale() *fsm.State
	Read(context.Context) (*fsm.State, error)
	ReadAnywhere(context.Context) (*fsm.State, error)
}

// Config configures a Router.
type Config struct {
	Node Node
	// Disks is the servers' replicated store.
	Disks blob.Store
	Keys  *credentials.Keyring
	// SweepEvery is the least time between two sweeps of the bucket.
	SweepEvery time.Duration
	Logger     *slog.Logger
}

// Router reads and writes the cluster's blobs, wherever they are.
type Router struct {
	Config
	// changed restarts the leader's work.
	changed chan struct{}

	mu      sync.Mutex
	clients map[s3.Config]*s3.Store
	// problem is what holds the leader's work up.
	problem error
}

// New returns a Router.
func New(config Config) *Router {
	config.SweepEvery = cmp.Or(config.SweepEvery, fsm.EpochLength)
	return &Router{Config: config, changed: make(chan struct{}, 1), clients: map[s3.Config]*s3.Store{}}
}

// errMoved asks for a write to be made again.
var errMoved = errors.New("stored files went to another place during the write")

// Put implements blob.Putter.
func (r *Router) Put(ctx context.Context, key blob.Key, data []byte) error {
	for {
		storage := r.Node.Stale().Storage()
		err := r.put(ctx, storage, key, data)
		if err == nil || ctx.Err() != nil || r.Node.Stale().Storage().Serial == storage.Serial {
			return err
		}
	}
}

func (r *Router) put(ctx context.Context, storage record.Storage, key blob.Key, data []byte) error {
	if storage.Place.IsDisks() {
		return r.Disks.Put(ctx, key, data)
	}
	store, err := r.writable(storage.Place)
	if err == nil {
		err = store.Put(ctx, key, data)
	}
	if err != nil {
		return err
	}
	serial, err := r.Confirm(ctx)
	if err == nil && serial != storage.Serial {
		return errMoved
	}
	return err
}

// SignPut returns nil if files go to the servers' disks. Otherwise it returns a request
// that stores a blob, which counts if Confirm then gives the same serial.
func (r *Router) SignPut(ctx context.Context, key blob.Key, size int64) (_ *s3.Presigned, serial uint64, err error) {
	storage := r.Node.Stale().Storage()
	if storage.Place.IsDisks() {
		return nil, 0, nil
	}
	store, err := r.writable(storage.Place)
	if err != nil {
		return nil, 0, err
	}
	request, err := store.SignPut(ctx, key, size)
	return &request, storage.Serial, err
}

// Confirm returns the serial of the place that takes writes now. Only the leader can.
func (r *Router) Confirm(ctx context.Context) (serial uint64, err error) {
	state, err := r.Node.Read(ctx)
	if err != nil {
		return 0, err
	}
	return state.Storage().Serial, r.checkWritable(state.Storage().Place)
}

// SignGet returns nil unless all files are in one bucket. If its request finds no
// blob, only Get can tell whether that is final.
func (r *Router) SignGet(ctx context.Context, key blob.Key) (*s3.Presigned, error) {
	storage := r.Node.Stale().Storage()
	if storage.Place.IsDisks() || len(storage.Sources) > 0 {
		return nil, nil
	}
	store, err := r.client(storage.Place)
	if err != nil {
		return nil, err
	}
	request, err := store.SignGet(ctx, key)
	return &request, err
}

// Get implements blob.Getter. It returns blob.ErrNotFound only once this server's state is
// current, so the caller can tell from that whether the blob was lost or rightly collected.
func (r *Router) Get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	for storage := r.Node.Stale().Storage(); ; {
		data, err := r.getFrom(ctx, storage.Places(), key, buffer)
		if !errors.Is(err, blob.ErrNotFound) {
			return data, err
		}
		state, unconfirmed := r.Node.ReadAnywhere(ctx)
		if unconfirmed != nil {
			return nil, unconfirmed
		}
		// It may have moved meanwhile.
		now := state.Storage()
		if now.Serial == storage.Serial && len(now.Sources) == len(storage.Sources) {
			return nil, err
		}
		storage = now
	}
}

// getFrom gives blob.ErrNotFound only if every place does. It asks the disks first, so
// that a bucket which hangs does not hold up what they still have.
func (r *Router) getFrom(ctx context.Context, places []record.Place, key blob.Key, buffer []byte) (data []byte, failed error) {
	if i := slices.IndexFunc(places, record.Place.IsDisks); i > 0 {
		places[0], places[i] = places[i], places[0]
	}
	for _, place := range places {
		store, err := r.store(place)
		if err == nil {
			if data, err = store.Get(ctx, key, buffer); err == nil {
				return data, nil
			}
		}
		if failed == nil || errors.Is(failed, blob.ErrNotFound) {
			failed = err
		}
	}
	return nil, failed
}

func (r *Router) store(place record.Place) (blob.Store, error) {
	if place.IsDisks() {
		return r.Disks, nil
	}
	return r.client(place)
}

func (r *Router) writable(place record.Place) (*s3.Store, error) {
	if err := r.checkWritable(place); err != nil {
		return nil, err
	}
	return r.client(place)
}

func (r *Router) client(place record.Place) (*s3.Store, error) {
	config := s3.Config{URL: place.URL, Endpoint: place.Endpoint, Region: place.Region}
	keys, err := r.Keys.Open(place.SealedKeys)
	if err == nil {
		err = json.Unmarshal(keys, &config.Keys)
	}
	if err != nil {
		return nil, fmt.Errorf("the keys of %s: %w", place.URL, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if store := r.clients[config]; store != nil {
		return store, nil
	}
	if len(r.clients) >= maxClients {
		clear(r.clients)
	}
	store, err := s3.New(config)
	r.clients[config] = store
	return store, err
}

// maxClients keeps the keys that have been rotated from adding up.
const maxClients = 16
