package session

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/wire"
)

// A worker of the first release knows nothing of the store, and asks its session for
// shipped files chunk by chunk. The leader's loop answers for those in the state.

const (
	// An archive stays in memory for keepArchive, for the chunks and workers that follow.
	keepArchive = 30 * time.Second
	maxArchives = 8
	readTimeout = 30 * time.Second
	retryPause  = time.Second
	// maxFetches bounds a session's requests that are being answered. A worker has one
	// for each archive that it lacks.
	maxFetches = 64
)

// archives holds the small ones that were asked for lately.
type archives struct {
	mu    sync.Mutex
	reads map[blob.Ref]func() ([]byte, error)
}

func (a *archives) get(store blob.Getter, ref blob.Ref) ([]byte, error) {
	a.mu.Lock()
	read, known := a.reads[ref]
	if !known {
		if a.reads == nil || len(a.reads) == maxArchives {
			a.reads = map[blob.Ref]func() ([]byte, error){}
		}
		read = sync.OnceValues(func() ([]byte, error) {
			data, err := readArchive(store, ref)
			if err != nil {
				a.forget(ref)
			} else {
				time.AfterFunc(keepArchive, func() { a.forget(ref) })
			}
			return data, err
		})
		a.reads[ref] = read
	}
	a.mu.Unlock()
	return read()
}

func (a *archives) forget(ref blob.Ref) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.reads, ref)
}

// readArchive has a context of its own, since several sessions may wait for it.
func readArchive(store blob.Getter, ref blob.Ref) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	return blob.ReadAll(ctx, store, ref)
}

// storeFetcher returns what takes a session's requests for archives in the store, and
// leaves it the others.
func (h *Hub) storeFetcher(ctx context.Context, worker string, conn *wire.Conn) func([]wire.BundleRequest) []wire.BundleRequest {
	places := make(chan struct{}, maxFetches)
	return func(requests []wire.BundleRequest) []wire.BundleRequest {
		if len(requests) == 0 || h.config.Files == nil {
			return requests
		}
		state := h.config.State()
		return slices.DeleteFunc(requests, func(request wire.BundleRequest) bool {
			if _, stored := state.SmallArchive(worker, request.Fence, request.Hash); !stored {
				return false
			}
			select {
			case places <- struct{}{}:
				go func() {
					defer func() { <-places }()
					if chunk, ok := h.chunk(ctx, worker, request); ok {
						_ = conn.Send(&wire.Down{Bundles: []wire.BundleChunk{chunk}}) // the worker asks again in its next session
					}
				}()
			case <-ctx.Done():
			}
			return true
		})
	}
}

// chunk waits while the store is unavailable, since any error fails the attempt. It
// gives up when the session ends.
func (h *Hub) chunk(ctx context.Context, worker string, request wire.BundleRequest) (wire.BundleChunk, bool) {
	for {
		ref, stored := h.config.State().SmallArchive(worker, request.Fence, request.Hash)
		if !stored || request.Offset < 0 || int64(request.Offset) > ref.Size {
			return wire.BundleChunk{Request: request, Error: "the attempt has ended, or has no such shipped files"}, true
		}
		data, err := h.archives.get(h.config.Files, ref)
		switch {
		case err == nil:
			return wire.BundleChunk{Request: request, Data: data[request.Offset:min(len(data), request.Offset+wire.MaxChunkBytes)], Size: len(data)}, true
		case errors.Is(err, blob.ErrNotFound):
			return wire.BundleChunk{Request: request, Error: err.Error()}, true
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return wire.BundleChunk{}, false
		}
	}
}
