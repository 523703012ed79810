package blob

import (
	"context"
	"errors"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"
)

// filesAtOnce overlaps the syncs and round trips of small files.
const filesAtOnce = 4

// CopyFiles copies the blobs of files or, if to is nil, only checks them. It returns the
// files of which some blob is missing or damaged.
func CopyFiles(ctx context.Context, files iter.Seq[Ref], from Getter, to Putter) (missing []Ref, err error) {
	var mu sync.Mutex
	copies, failed := errgroup.WithContext(ctx)
	copies.SetLimit(filesAtOnce)
	for ref := range files {
		if failed.Err() != nil {
			break
		}
		copies.Go(func() error {
			whole, err := copyFile(failed, ref, from, to)
			if !whole {
				mu.Lock()
				defer mu.Unlock()
				missing = append(missing, ref)
			}
			return err
		})
	}
	if err := copies.Wait(); err != nil {
		return nil, err
	}
	return missing, ctx.Err()
}

// copyFile goes on past a missing chunk, since sections of the rest can still be read.
func copyFile(ctx context.Context, ref Ref, from Getter, to Putter) (whole bool, err error) {
	chunks, err := ref.Chunks(ctx, from)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	keys := map[Key]bool{ref.Key(): true}
	for _, chunk := range chunks {
		keys[chunk.Key] = true
	}
	buffer := NewBuffer()
	defer FreeBuffer(buffer)
	whole = true
	for key := range keys {
		data, err := from.Get(ctx, key, buffer)
		if errors.Is(err, ErrNotFound) {
			whole = false
			continue
		}
		if err == nil && to != nil {
			err = to.Put(ctx, key, data)
		}
		if err != nil {
			return false, err
		}
	}
	return whole, nil
}
