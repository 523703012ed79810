package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
)

// readAhead is how many chunks a Reader fetches beyond the one in use. It begins once
// a chunk has been read to its end, so that a small range costs one blob.
const readAhead = 2

// Reader reads a stored file, or a section of it. It holds at most readAhead+1 chunks,
// and must be closed.
type Reader struct {
	ctx   context.Context
	store Getter
	ref   Ref
	// start and end bound the section, and at is the next byte, all within the file.
	start, end, at int64

	chunks []Info
	// fetches are for chunks that follow each other, from the one in use on.
	fetches []*fetch
}

type fetch struct {
	chunk  int
	cancel context.CancelFunc
	done   chan struct{}
	data   []byte
	err    error
}

// NewReader reads a whole file.
func NewReader(ctx context.Context, store Getter, ref Ref) *Reader {
	return NewSectionReader(ctx, store, ref, 0, ref.Size)
}

// ReadAll returns a whole file. The caller has made sure that its size is fit for memory.
func ReadAll(ctx context.Context, store Getter, ref Ref) ([]byte, error) {
	reader, data := NewReader(ctx, store, ref), make([]byte, ref.Size)
	defer reader.Close()
	_, err := io.ReadFull(reader, data)
	return data, err
}

// NewSectionReader reads length bytes from offset on. A section that leaves the file
// gives an error where the file ends.
func NewSectionReader(ctx context.Context, store Getter, ref Ref, offset, length int64) *Reader {
	return &Reader{ctx: ctx, store: store, ref: ref, start: offset, at: offset, end: offset + length}
}

func (r *Reader) Read(buffer []byte) (int, error) {
	data, err := r.next()
	n := copy(buffer, data)
	r.at += int64(n)
	return n, err
}

// WriteTo spares a copy, by writing straight from the chunks.
func (r *Reader) WriteTo(w io.Writer) (int64, error) {
	for from := r.at; ; {
		data, err := r.next()
		if err == io.EOF { //nolint:errorlint // A store's error may wrap the EOF of a connection.
			return r.at - from, nil
		}
		if err == nil {
			var n int
			n, err = w.Write(data)
			r.at += int64(n)
		}
		if err != nil {
			return r.at - from, err
		}
	}
}

// Seek counts within the section.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.at - r.start
	case io.SeekEnd:
		offset += r.end - r.start
	}
	if offset < 0 {
		return 0, errors.New("seek before the start of a stored file")
	}
	r.at = r.start + offset
	return offset, nil
}

// Close stops the fetches that are under way, and waits for them.
func (r *Reader) Close() error {
	r.drop(len(r.fetches))
	return nil
}

// next returns the rest of the chunk that holds the next byte.
func (r *Reader) next() (data []byte, err error) {
	switch {
	case r.at == r.end || r.at > r.end && r.end >= r.start:
		return nil, io.EOF
	case r.at < 0 || r.at >= r.ref.Size || r.end < r.start:
		return nil, fmt.Errorf("%w: it has no bytes from %d to %d", ErrNotFound, r.at, r.end)
	case r.chunks == nil:
		if r.chunks, err = r.ref.Chunks(r.ctx, r.store); err != nil {
			return nil, err
		}
	}
	chunk := int(r.at / ChunkBytes)
	if len(r.fetches) == 0 || r.fetches[0].chunk != chunk {
		r.moveTo(chunk)
	}
	f, base := r.fetches[0], int64(chunk)*ChunkBytes
	if <-f.done; f.err != nil {
		r.drop(len(r.fetches))
		return nil, f.err
	}
	return f.data[r.at-base : min(int64(len(f.data)), r.end-base)], nil
}

func (r *Reader) moveTo(chunk int) {
	last := chunk
	if len(r.fetches) > 0 && r.fetches[0].chunk == chunk-1 {
		r.drop(1)
		last = min(chunk+readAhead, int((r.end-1)/ChunkBytes), len(r.chunks)-1)
	} else {
		r.drop(len(r.fetches))
	}
	for next := chunk + len(r.fetches); next <= last; next++ {
		r.fetches = append(r.fetches, r.fetch(next))
	}
}

func (r *Reader) fetch(chunk int) *fetch {
	ctx, cancel := context.WithCancel(r.ctx)
	f, wanted := &fetch{chunk: chunk, cancel: cancel, done: make(chan struct{})}, r.chunks[chunk]
	go func() {
		defer close(f.done)
		var buffer []byte
		if wanted.Size > smallBytes {
			buffer = NewBuffer()
		}
		if f.data, f.err = r.store.Get(ctx, wanted.Key, buffer); f.err == nil && int64(len(f.data)) != wanted.Size {
			f.err = fmt.Errorf("%w: %s has %d bytes, and should have %d", ErrNotFound, wanted.Key, len(f.data), wanted.Size)
		}
	}()
	return f
}

// drop lets go of the first n fetches.
func (r *Reader) drop(n int) {
	for _, f := range r.fetches[:n] {
		f.cancel()
	}
	for _, f := range r.fetches[:n] {
		<-f.done
		FreeBuffer(f.data)
	}
	r.fetches = slices.Delete(r.fetches, 0, n)
}
