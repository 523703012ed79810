package blob_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
)

var owner = blob.AttemptOwner(5)

func write(t *testing.T, store blob.Putter, source io.Reader) blob.Ref {
	t.Helper()
	w := blob.NewWriter(t.Context(), store, owner)
	_, copyErr := io.Copy(w, source)
	ref, err := w.Close()
	if err := errors.Join(copyErr, err); err != nil {
		t.Fatal(err)
	}
	return ref
}

func TestTheStoreInMemoryConforms(t *testing.T) {
	store := &blobtest.Memory{}
	blobtest.Conformance(t, store, func(key blob.Key) { _ = store.Put(t.Context(), key, []byte("damaged")) })
}

func TestAFileOfAnyLengthComesBack(t *testing.T) {
	all := blobtest.Bytes(1, 2*blob.ChunkBytes+1)
	for size, blobs := range map[int]int{0: 0, 1: 1, 300 << 10: 1, blob.ChunkBytes: 1, blob.ChunkBytes + 1: 3, len(all): 4} {
		store, data := &blobtest.Memory{}, all[:size]
		ref := write(t, store, bytes.NewReader(data))
		if again := write(t, store, iotest.HalfReader(bytes.NewReader(data))); again != ref {
			t.Errorf("%d bytes give %v when written, and %v when read from", size, ref, again)
		}
		for range store.List(t.Context()) {
			blobs--
		}
		var got bytes.Buffer
		r := blob.NewReader(t.Context(), store, ref)
		if _, err := io.Copy(&got, r); err != nil || !bytes.Equal(got.Bytes(), data) || blobs != 0 {
			t.Errorf("%d bytes come back as %d, from %d blobs too few: %v", size, got.Len(), blobs, err)
		}
		r.Close()
	}
}

// counting counts reads, and fails the writes after the first.
type counting struct {
	blobtest.Memory
	gets, puts atomic.Int32
	putErr     error
}

func (c *counting) Get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	c.gets.Add(1)
	return c.Memory.Get(ctx, key, buffer)
}

func (c *counting) Put(ctx context.Context, key blob.Key, data []byte) error {
	if c.puts.Add(1) > 1 && c.putErr != nil {
		return c.putErr
	}
	return c.Memory.Put(ctx, key, data)
}

func TestASectionReadsOnlyItsChunks(t *testing.T) {
	store, data := &counting{}, blobtest.Bytes(2, 3*blob.ChunkBytes+5)
	ref := write(t, store, bytes.NewReader(data))
	const from = blob.ChunkBytes - 50
	r := blob.NewSectionReader(t.Context(), store, ref, from, 100)
	defer r.Close()
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, data[from:from+100]) || store.gets.Load() != 3 {
		t.Fatalf("got %d bytes in %d reads: %v", len(got), store.gets.Load(), err)
	}
	for _, c := range []struct {
		offset, at int64
		whence     int
	}{{-10, 90, io.SeekEnd}, {-95, 5, io.SeekCurrent}, {60, 60, io.SeekStart}} {
		at, _ := r.Seek(c.offset, c.whence)
		if got, err := io.ReadAll(r); at != c.at || err != nil || !bytes.Equal(got, data[from+at:from+100]) {
			t.Errorf("after a seek to %d, at %d, got %d bytes: %v", c.at, at, len(got), err)
		}
	}
	for _, section := range [][2]int64{{ref.Size - 1, 2}, {-1, 2}, {0, -1}, {1, 1<<63 - 1}} {
		r := blob.NewSectionReader(t.Context(), store, ref, section[0], section[1])
		if _, err := io.Copy(io.Discard, r); !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("the section %v gives %v", section, err)
		}
		r.Close()
	}
}

func TestAReaderNeverEndsWellOnAFileThatIsNotWhole(t *testing.T) {
	store := &blobtest.Memory{}
	ref := write(t, store, bytes.NewReader(blobtest.Bytes(3, blob.ChunkBytes+9)))
	longer, shorter := ref, ref
	longer.Size, shorter.Size = ref.Size+1, 100
	read := func(ref blob.Ref) error {
		r := blob.NewReader(t.Context(), store, ref)
		defer r.Close()
		_, err := io.Copy(io.Discard, r)
		return err
	}
	failures := []error{read(longer), read(shorter)}
	chunks, _ := ref.Chunks(t.Context(), store)
	_ = store.Delete(t.Context(), chunks[1].Key)
	for i, err := range append(failures, read(ref)) {
		if !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

func TestAWriterGivesNoReferenceUnlessEveryBlobIsStored(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	for name, c := range map[string]struct {
		ctx          context.Context
		size         int
		putErr, want error
	}{
		"a chunk is refused":   {t.Context(), blob.ChunkBytes + 1, blob.ErrFull, blob.ErrFull},
		"the write is dropped": {ended, 10, nil, context.Canceled},
	} {
		w := blob.NewWriter(c.ctx, &counting{putErr: c.putErr}, owner)
		_, _ = w.Write(make([]byte, c.size))
		if c.ctx == ended {
			cancel()
		}
		if ref, err := w.Close(); !errors.Is(err, c.want) || !ref.IsZero() {
			t.Errorf("%s: got %v, %v", name, ref, err)
		}
	}
	cancel()
}

func TestOnlyAKeysOwnSpellingParses(t *testing.T) {
	key := blob.Key{Owner: blob.Owner{Epoch: 12, ID: 1<<64 - 1}, Hash: blob.Sum(nil)}
	text := key.String()
	if got, err := blob.ParseKey(text); got != key || text != "12-18446744073709551615-e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" {
		t.Errorf("%s parses as %v: %v", text, got, err)
	}
	for _, bad := range []string{"", "0" + text, text + "00", text[:len(text)-2], strings.ToUpper(text), text + ".tmp", "../" + text} {
		if _, err := blob.ParseKey(bad); err == nil {
			t.Errorf("%q parses", bad)
		}
	}
}

func TestRefsInFindsWhatIsStored(t *testing.T) {
	type inner struct{ File blob.Ref }
	a, b := blob.Ref{Size: 1}, blob.Ref{Size: 2}
	got := blob.RefsIn(&struct {
		Own, Empty blob.Ref
		Parts      []*inner
		Derived    blob.Ref `msgpack:"-"`
	}{Own: a, Parts: []*inner{nil, {b}}, Derived: a})
	if !slices.Equal(got, []blob.Ref{a, b}) {
		t.Errorf("got %v", got)
	}
}
