package logs

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/titan/titan/wire"
)

// Log is the output of a running attempt.
type Log struct {
	store *Store
	fence uint64

	mu     sync.Mutex
	masker *masker
	file   *file
	err    error
	// tail is in memory so that there are last words even when the disk is full.
	tail        []byte
	tailChanged bool
	closed      bool
	changed     chan struct{} // made by a reader that waits
}

// Write adds output. After an error only the tail goes on being kept.
func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.masker != nil {
		l.add(l.masker.write(data))
	} else {
		l.add(data)
	}
	return len(data), l.err
}

func (l *Log) add(data []byte) {
	if len(data) == 0 {
		return
	}
	last := data[max(0, len(data)-wire.MaxTailBytes):]
	l.tail = append(slices.Delete(l.tail, 0, max(0, len(l.tail)+len(last)-wire.MaxTailBytes)), last...)
	l.tailChanged = true
	if l.err != nil {
		return
	}
	var err error
	if l.file == nil {
		l.file, err = createFile(l.store.path(l.fence), l.store.limits.LogBytes)
	}
	if err == nil {
		err = l.file.append(data)
	}
	if err != nil {
		l.err = fmt.Errorf("%s%w", wire.LogFailure, err)
	}
	l.wakeReaders()
}

func (l *Log) wakeReaders() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// Close ends the log. It returns the last output, and the first error in
// storing any of it.
func (l *Log) Close() (tail []byte, err error) {
	l.mu.Lock()
	if l.masker != nil {
		l.add(l.masker.flush())
	}
	if l.file == nil && l.err == nil && !l.store.covers(l.fence) {
		// Later attempts have expired already, so only a file can show that this one was silent.
		l.file, _ = createFile(l.store.path(l.fence), l.store.limits.LogBytes)
	}
	var size int64
	if l.file != nil {
		size = l.file.size()
		if err := l.file.Close(); err != nil && l.err == nil {
			l.err = fmt.Errorf("%s%w", wire.LogFailure, err)
		}
	}
	l.closed = true
	l.wakeReaders()
	l.mu.Unlock()
	l.store.retire(l.fence, size)
	return l.tail, l.err
}

// read answers a request, unless the log has been closed. The channel is closed
// when the answer would differ.
func (l *Log) read(request wire.LogRequest) (chunk wire.LogChunk, changed <-chan struct{}, open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return chunk, nil, false
	}
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.file.answer(request, false), l.changed, true
}

func (l *Log) takeTail(evenUnchanged bool) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.tailChanged && !evenUnchanged {
		return nil
	}
	l.tailChanged = false
	return bytes.Clone(l.tail)
}
