package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/titan/titan/blob"
)

// store holds the packs of logs and the segments. The archiver calls it from several
// goroutines, but has waited for them all when it returns.
type store struct {
	mu    sync.Mutex
	blobs map[blob.Key][]byte
}

// Put implements blob.Putter.
func (s *store) Put(_ context.Context, key blob.Key, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blobs[key] = bytes.Clone(data)
	return nil
}

// Get implements blob.Getter.
func (s *store) Get(_ context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, found := s.blobs[key]
	if !found {
		return nil, fmt.Errorf("%w: %s has been swept", blob.ErrNotFound, key.Owner)
	}
	return append(buffer[:0], data...), nil
}

func (s *store) has(file blob.Ref) bool { return s.blobs[file.Key()] != nil }

// sweepStore runs after each commit, which is as soon as any server could.
func (w *world) sweepStore() {
	before := len(w.store.blobs)
	maps.DeleteFunc(w.store.blobs, func(key blob.Key, _ []byte) bool { return !w.log.state.KeepsFiles(key.Owner) })
	w.seen["blobs swept"] += before - len(w.store.blobs)
}
