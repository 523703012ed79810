package bucket

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/cluster/replica"
	"github.com/titan/titan/spec"
)

// Verify reads one copy of every file that the state refers to, wherever that is.
func (r *Router) Verify(ctx context.Context) (spec.StoreCheck, error) {
	t := &tally{router: r}
	if _, err := blob.CopyFiles(ctx, r.Node.Stale().StoredFiles(), t, t); err != nil {
		return spec.StoreCheck{}, err
	}
	state := r.Node.Stale()
	lost := slices.DeleteFunc(t.lost, func(key blob.Key) bool { return !state.KeepsFiles(key.Owner) })
	return spec.StoreCheck{
		Copies: t.blobs, Bytes: t.bytes, LostBlobs: int64(len(lost)), Lost: replica.NameLosses(state, lost), Problems: []string{},
	}, nil
}

// tally stands at both ends of a copy, to count what arrives and note what does not.
type tally struct {
	router *Router

	mu           sync.Mutex
	blobs, bytes int64
	lost         []blob.Key
}

func (t *tally) Get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	data, err := t.router.Get(ctx, key, buffer)
	if errors.Is(err, blob.ErrNotFound) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.lost = append(t.lost, key)
	}
	return data, err
}

func (t *tally) Put(_ context.Context, _ blob.Key, data []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.blobs, t.bytes = t.blobs+1, t.bytes+int64(len(data))
	return nil
}
