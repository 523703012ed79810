package blobcache

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
)

const sampleBytes = 2 * blockBytes

func sample(seed byte) (blob.Key, []byte) {
	data := blobtest.Bytes(seed, sampleBytes)
	return blob.Key{Owner: blob.AttemptOwner(1), Hash: blob.Sum(data)}, data
}

func put(t *testing.T, store blob.Putter, seeds ...byte) {
	t.Helper()
	for _, seed := range seeds {
		if key, data := sample(seed); store.Put(t.Context(), key, data) != nil {
			t.Fatalf("cannot store %d", seed)
		}
	}
}

// wantHeld reads with nothing behind the cache.
func wantHeld(t *testing.T, c *Cache, held bool, seeds ...byte) {
	t.Helper()
	for _, seed := range seeds {
		key, want := sample(seed)
		got, err := c.Getter(new(blobtest.Memory)).Get(t.Context(), key, nil)
		if held && !bytes.Equal(got, want) || !held && !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("blob %d: got %d bytes and %v, but held should be %t", seed, len(got), err, held)
		}
	}
}

func TestTheLastUsedStayWithinTheLimitAndAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	c := Open(dir, 3*sampleBytes)
	store := c.Putter(new(blobtest.Memory))
	put(t, store, 1, 2, 3)
	wantHeld(t, c, true, 1)
	put(t, store, 4)
	wantHeld(t, c, false, 2)
	wantHeld(t, Open(dir, 3*sampleBytes), true, 1, 3, 4)
	Open(dir, sampleBytes)
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("a lower limit leaves %d blobs", len(left))
	}
}

func TestALargeInputIsKeptFromItsSecondRead(t *testing.T) {
	c, store := Open(t.TempDir(), 4*largeBytes), new(blobtest.Memory)
	put(t, store, 1, 2, 3)
	read := func(store blob.Getter, seed byte, size int64) {
		t.Helper()
		key, _ := sample(seed)
		if _, err := c.InputGetter(store, blob.Ref{Hash: key.Hash}, size).Get(t.Context(), key, nil); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		wantHeld(t, c, false, 2)
		read(store, 1, largeBytes)
		wantHeld(t, c, true, 1)
		read(store, 2, largeBytes+1)
		read(store, 3, 2*largeBytes+1)
	}
	wantHeld(t, c, true, 2)
	wantHeld(t, c, false, 3)

	// What the worker made itself serves the first read.
	put(t, c.Putter(store), 4)
	read(new(blobtest.Memory), 4, largeBytes+1)
}

func TestWhatIsDamagedIsFetchedAgain(t *testing.T) {
	c, store := Open(t.TempDir()+"/new", 1<<20), new(blobtest.Memory)
	put(t, store, 1)
	key, want := sample(1)
	for name, spoil := range map[string]func(path string) error{
		"removed": os.Remove,
		"changed": func(path string) error { return os.WriteFile(path, make([]byte, sampleBytes), 0o600) },
		"a FIFO":  func(path string) error { return errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)) },
	} {
		for range 2 {
			if got, err := c.Getter(store).Get(t.Context(), key, nil); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s: got %d bytes, %v", name, len(got), err)
			}
			wantHeld(t, c, true, 1)
			if err := spoil(c.path(key)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestNothingIsKeptWithNoLimitOrAfterClear(t *testing.T) {
	off, on := Open(t.TempDir(), 0), Open(t.TempDir(), 1<<20)
	put(t, off.Putter(on.Putter(new(blobtest.Memory))), 1)
	if off.Clear() || !on.Clear() {
		t.Error("Clear misreports what it removed")
	}
	wantHeld(t, on, false, 1)
}
