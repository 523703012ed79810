package transfer

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/titan/titan/blob"
)

// smallBuffers is how many blobs of up to PieceBytes a Budget holds at once.
const smallBuffers = 32

// Budget bounds the memory of the blobs that are held whole. Small blobs have a share
// of their own, so they never wait behind large ones.
type Budget struct{ small, large *semaphore.Weighted }

// NewBudget returns room for so many large blobs, beside the small ones.
func NewBudget(large int64) Budget {
	return Budget{small: semaphore.NewWeighted(smallBuffers), large: semaphore.NewWeighted(large)}
}

func (b Budget) share(size int64) *semaphore.Weighted {
	if size <= PieceBytes {
		return b.small
	}
	return b.large
}

// Take waits for an empty buffer with room for size bytes, which free gives back.
func (b Budget) Take(ctx context.Context, size int64) (buffer []byte, free func(), err error) {
	if err := b.share(size).Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	buffer, free = b.allocate(size)
	return buffer, free, nil
}

// TryTake is Take without the wait. It returns a nil free if there is no room.
func (b Budget) TryTake(size int64) (buffer []byte, free func()) {
	if !b.share(size).TryAcquire(1) {
		return nil, nil
	}
	return b.allocate(size)
}

func (b Budget) allocate(size int64) (buffer []byte, free func()) {
	if size <= PieceBytes {
		buffer = make([]byte, 0, size)
	} else {
		buffer = blob.NewBuffer()
	}
	return buffer, func() {
		blob.FreeBuffer(buffer)
		b.share(size).Release(1)
	}
}
