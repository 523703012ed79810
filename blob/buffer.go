package blob

import "sync"

var buffers = sync.Pool{New: func() any { return new([ChunkBytes]byte) }}

// NewBuffer returns an empty slice with room for any blob.
func NewBuffer() []byte { return buffers.Get().(*[ChunkBytes]byte)[:0] }

// FreeBuffer lets a slice that nothing uses any more serve NewBuffer, if it has that room.
func FreeBuffer(buffer []byte) {
	if cap(buffer) == ChunkBytes {
		buffers.Put((*[ChunkBytes]byte)(buffer[:ChunkBytes]))
	}
}
