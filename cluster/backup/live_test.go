package backup

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
)

type refs []blob.Ref

func (r refs) StoredFiles() iter.Seq[blob.Ref] { return slices.Values(r) }

func storeFile(t *testing.T, to blob.Putter, fence uint64, size int) blob.Ref {
	t.Helper()
	w := blob.NewWriter(t.Context(), to, blob.AttemptOwner(fence))
	_, _ = w.Write(blobtest.Bytes(byte(fence), size)) // Close has the error
	ref, err := w.Close()
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func TestABackupHasEveryFileOfItsStateThoughOthersAreCollected(t *testing.T) {
	var cluster blobtest.Memory
	large, pruned, lost := storeFile(t, &cluster, 1, blob.ChunkBytes+1), storeFile(t, &cluster, 2, 10), storeFile(t, &cluster, 3, 10)
	brief, late := storeFile(t, &cluster, 4, 10), storeFile(t, &cluster, 5, 10)
	for _, gone := range []blob.Ref{pruned, lost, brief} {
		_ = cluster.Delete(t.Context(), gone.Key())
	}
	later := []refs{{large, lost, brief}, {large, lost, late}}
	var file bytes.Buffer
	w := NewWriter(&file)
	state, missing, err := CopyLive(t.Context(), refs{large, pruned, lost}, func() (next refs, _ error) {
		next, later = later[0], later[1:]
		return next, nil
	}, &cluster, w)
	if err != nil || missing != 1 || !slices.Equal(state, refs{large, lost, late}) {
		t.Fatalf("the backup is of %v, less %d files: %v", state, missing, err)
	}
	if err := w.Finish(Header{}, func(io.Writer) error { return nil }); err != nil || file.Len() > blob.ChunkBytes+1000 {
		t.Fatalf("the backup has %d bytes: %v", file.Len(), err)
	}

	_, _, held, err := OpenWithBlobs(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	var restored blobtest.Memory
	if absent, err := blob.CopyFiles(t.Context(), state.StoredFiles(), held, &restored); err != nil || !slices.Equal(absent, []blob.Ref{lost}) {
		t.Fatalf("a restore lacks %v: %v", absent, err)
	}
	reader := blob.NewReader(t.Context(), &restored, large)
	defer reader.Close()
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, blobtest.Bytes(1, blob.ChunkBytes+1)) {
		t.Errorf("the large file is restored as %d bytes: %v", len(got), err)
	}
}

type unreachable struct{}

func (unreachable) Get(context.Context, blob.Key, []byte) ([]byte, error) {
	return nil, io.ErrClosedPipe
}

func TestAStoreThatDoesNotAnswerHasLostNothing(t *testing.T) {
	if _, err := blob.CopyFiles(t.Context(), refs{{Size: 1}}.StoredFiles(), unreachable{}, nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestABlobIsCheckedEvenIfTheChecksumHolds(t *testing.T) {
	var file bytes.Buffer
	w, key := NewWriter(&file), blob.Key{Hash: blob.Sum([]byte("right"))}
	if err := errors.Join(w.Put(t.Context(), key, []byte("wrong")), w.Finish(Header{}, func(io.Writer) error { return nil })); err != nil {
		t.Fatal(err)
	}
	_, _, held, err := OpenWithBlobs(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err == nil {
		_, err = held.Get(t.Context(), key, nil)
	}
	if !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
