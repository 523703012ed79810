package blobtest

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/titan/titan/blob"
)

// Memory is a store for the tests of what reads and writes files. Its zero value is empty.
type Memory struct{ blobs sync.Map }

// Put implements blob.Putter.
func (m *Memory) Put(ctx context.Context, key blob.Key, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.blobs.Store(key, bytes.Clone(data))
	return nil
}

// Get implements blob.Getter.
func (m *Memory) Get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	data, ok := m.blobs.Load(key)
	if !ok || blob.Sum(data.([]byte)) != key.Hash {
		return nil, fmt.Errorf("%w: %s", blob.ErrNotFound, key)
	}
	return append(buffer[:0], data.([]byte)...), ctx.Err()
}

// List implements blob.Store.
func (m *Memory) List(context.Context) iter.Seq2[blob.Info, error] {
	return func(yield func(blob.Info, error) bool) {
		m.blobs.Range(func(key, data any) bool {
			return yield(blob.Info{Key: key.(blob.Key), Size: int64(len(data.([]byte)))}, nil)
		})
	}
}

// Delete implements blob.Store.
func (m *Memory) Delete(_ context.Context, key blob.Key) error {
	m.blobs.Delete(key)
	return nil
}
