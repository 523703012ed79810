// Package blobtest holds the test that every store of blobs must pass, and a store in
// memory.
package blobtest

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/blob"
)

// Bytes returns the same incompressible bytes for the same seed.
func Bytes(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return data
}

// Conformance holds an empty store to the rules of blob.Store. damage changes every
// copy of a blob behind the store's back.
func Conformance(t *testing.T, store blob.Store, damage func(blob.Key)) {
	c := checker{T: t, store: store, want: map[blob.Key]int64{}}
	first, second := blob.AttemptOwner(7), blob.Owner{Epoch: 3, ID: 1<<64 - 1}
	small, largest := Bytes(1, 100), Bytes(2, blob.ChunkBytes)

	c.absent("before it is stored", blob.Key{Owner: first, Hash: blob.Sum(small)})
	c.listed("at first")
	key := c.put(first, small)
	c.get("once it is stored", key, small)
	c.absent("under another owner", blob.Key{Owner: second, Hash: key.Hash})
	c.get("at the largest size", c.put(first, largest), largest)

	var writers errgroup.Group
	twin := blob.Key{Owner: second, Hash: key.Hash}
	for range 8 {
		writers.Go(func() error { return store.Put(t.Context(), twin, small) })
	}
	c.check(writers.Wait())
	c.want[twin] = int64(len(small))
	c.listed("after the same blob came from several writers")

	damage(key)
	c.absent("once it is damaged", key)
	c.get("once it is stored again", c.put(first, small), small)

	for range 2 {
		c.check(store.Delete(t.Context(), key))
	}
	delete(c.want, key)
	c.absent("once it is deleted", key)
	c.get("once another owner's copy is deleted", twin, small)
	c.listed("after a delete")
	for range store.List(t.Context()) {
		break // A store that went on yielding would panic.
	}
}

type checker struct {
	*testing.T
	store blob.Store
	want  map[blob.Key]int64
}

func (c checker) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// put spoils its copy of data afterwards, which the store must not have kept.
func (c checker) put(owner blob.Owner, data []byte) blob.Key {
	c.Helper()
	key, own := blob.Key{Owner: owner, Hash: blob.Sum(data)}, bytes.Clone(data)
	c.check(c.store.Put(c.Context(), key, own))
	clear(own)
	c.want[key] = int64(len(data))
	return key
}

func (c checker) get(when string, key blob.Key, want []byte) {
	c.Helper()
	for _, buffer := range [][]byte{nil, []byte("stale"), blob.NewBuffer()} {
		got, err := c.store.Get(c.Context(), key, buffer)
		if err != nil || !bytes.Equal(got, want) {
			c.Fatalf("%s, a blob of %d bytes reads as %d: %v", when, len(want), len(got), err)
		}
		clear(got)
	}
}

func (c checker) absent(when string, key blob.Key) {
	c.Helper()
	if _, err := c.store.Get(c.Context(), key, nil); !errors.Is(err, blob.ErrNotFound) {
		c.Fatalf("%s, reading a blob gives %v", when, err)
	}
}

func (c checker) listed(when string) {
	c.Helper()
	got, count := map[blob.Key]int64{}, 0
	for info, err := range c.store.List(c.Context()) {
		c.check(err)
		got[info.Key], count = info.Size, count+1
	}
	if count != len(c.want) || !maps.Equal(got, c.want) {
		c.Fatalf("%s, the store lists %d blobs, %v, and should have %v", when, count, got, c.want)
	}
}
