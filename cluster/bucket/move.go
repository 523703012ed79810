package bucket

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

const (
	copiesAtOnce = 4
	// recordEvery bounds the work that a new leader does again.
	recordEvery = 2 * time.Second
)

// move copies the sources' blobs in order of key, from where the last leader stopped.
func (r *Router) move(ctx context.Context, storage record.Storage, write Write) error {
	left, err := r.unmoved(ctx, storage)
	// The other servers hear of a move a moment after the leader, which is no problem yet.
	if err != nil && sleep(ctx, retryEvery) {
		left, err = r.unmoved(ctx, storage)
	}
	if err != nil {
		return err
	}
	r.report(ctx, nil)
	progress := storage.Move
	progress.TotalBytes = progress.Bytes + bytesOf(left)
	for {
		// The entry that ends the move lets the disks be freed, so the mark must still hold.
		if err := r.checkMark(ctx, storage.Place); err != nil {
			return err
		}
		op := &fsm.RecordMove{Serial: storage.Serial, Move: progress, Done: len(left) == 0}
		if _, err := write(ctx, fsm.Request{Tenant: spec.DefaultTenant, Op: op}); err != nil {
			return fmt.Errorf("record the move: %w", err)
		}
		if op.Done {
			r.Logger.Info("moved the stored files", "to", nameOf(storage.Place), "bytes", progress.Bytes, "damaged", progress.Damaged)
			return nil
		}
		copied, damaged := r.copySome(ctx, storage, left)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r.report(ctx, nil)
		progress.After = left[copied-1].Key.String()
		progress.Bytes += bytesOf(left[:copied])
		progress.Damaged += damaged
		left = left[copied:]
	}
}

// unmoved includes the blobs of uploads that are under way, to which nothing refers yet.
func (r *Router) unmoved(ctx context.Context, storage record.Storage) (left []blob.Info, err error) {
	state := r.Node.Stale()
	after, _ := blob.ParseKey(storage.Move.After) // at first it is empty, and gives the least key
	for _, source := range storage.Sources {
		store, err := r.store(source)
		if err != nil {
			return nil, err
		}
		for info, err := range store.List(ctx) {
			if err != nil {
				return nil, fmt.Errorf("list %s: %w", nameOf(source), err)
			}
			if info.Key.Compare(after) > 0 && state.KeepsFiles(info.Key.Owner) {
				left = append(left, info)
			}
		}
	}
	slices.SortFunc(left, func(a, b blob.Info) int { return a.Key.Compare(b.Key) })
	return slices.CompactFunc(left, func(a, b blob.Info) bool { return a.Key == b.Key }), nil
}

// copySome copies the first blobs, one at least. It tries each until ctx ends.
func (r *Router) copySome(ctx context.Context, storage record.Storage, blobs []blob.Info) (copied, damaged int) {
	var next, unread atomic.Int64
	var copiers sync.WaitGroup
	until := time.Now().Add(recordEvery)
	for range copiesAtOnce {
		copiers.Go(func() {
			buffer := blob.NewBuffer()
			defer blob.FreeBuffer(buffer)
			for i := next.Add(1) - 1; i < int64(len(blobs)); i = next.Add(1) - 1 {
				if !r.copy(ctx, storage, blobs[i].Key, buffer) {
					r.Logger.Error("a blob cannot be moved, since every copy of it is damaged", "key", blobs[i].Key.String())
					unread.Add(1)
				}
				if ctx.Err() != nil || time.Now().After(until) {
					return
				}
			}
		})
	}
	copiers.Wait()
	return min(int(next.Load()), len(blobs)), int(unread.Load())
}

// copy returns false for a blob that is needed, and has no good copy anywhere.
func (r *Router) copy(ctx context.Context, storage record.Storage, key blob.Key, buffer []byte) bool {
	for r.Node.Stale().KeepsFiles(key.Owner) {
		data, err := r.getFrom(ctx, append(slices.Clone(storage.Sources), storage.Place), key, buffer)
		if errors.Is(err, blob.ErrNotFound) {
			return !r.Node.Stale().KeepsFiles(key.Owner)
		}
		var store blob.Store
		if err == nil {
			store, err = r.store(storage.Place)
		}
		if err == nil {
			err = store.Put(ctx, key, data)
		}
		if err == nil {
			break
		}
		if r.report(ctx, fmt.Errorf("move: %w", err)); !sleep(ctx, retryEvery) {
			break
		}
	}
	return true
}

func bytesOf(blobs []blob.Info) (total int64) {
	for _, info := range blobs {
		total += info.Size
	}
	return total
}
