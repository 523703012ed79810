package logs

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/wire"
)

// Log is the output of a running attempt.
type Log struct {
	store *Store
	name  wire.LogName

	mu     sync.Mutex
	masker *masker
	file   *file
	err    error
	// printed counts the bytes that the file could not take too. marked is the time of the last mark.
	printed, marked int64
	// unstored is nil unless the log is in the backlog.
	unstored *unstoredLog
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
	l.printed += int64(len(data))
	if l.err != nil {
		return
	}
	var err error
	if now := time.Now().UnixMilli(); l.file == nil {
		l.file, err = createFile(l.store.path(l.name.Fence), l.store.limits.LogBytes, now)
		l.marked = now
	} else if l.file.needsMark(now-l.marked, len(data)) {
		l.file.mark(now)
		l.marked = now
	}
	if err == nil {
		err = l.file.append(data)
		l.enlist()
	}
	if err != nil {
		l.err = fmt.Errorf("%s%w", wire.LogFailure, err)
	}
	l.wakeReaders()
}

// enlist keeps the backlog up to date with the file.
func (l *Log) enlist() {
	if l.file == nil || l.closed || !l.store.backlog.enabled.Load() {
		return
	}
	if l.unstored == nil {
		l.unstored = l.store.backlog.add(l)
	}
	l.unstored.total.Store(l.file.total)
}

// Printed returns the offset after the last output.
func (l *Log) Printed() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.printed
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
	if l.file == nil && l.err == nil && !l.store.covers(l.name.Fence) {
		// Later attempts have expired already, so only a file can show that this one was silent.
		l.file, _ = createFile(l.store.path(l.name.Fence), l.store.limits.LogBytes, 0)
	}
	size := l.file.size()
	if l.file != nil {
		if err := l.file.Close(); err != nil && l.err == nil {
			l.err = fmt.Errorf("%s%w", wire.LogFailure, err)
		}
	}
	l.closed = true
	l.wakeReaders()
	if l.unstored != nil {
		l.store.backlog.end(l.unstored, l.printed, l.inMemory())
	}
	l.mu.Unlock()
	l.store.retire(l.name.Fence, size)
	return l.tail, l.err
}

// inMemory reports whether the tail and the time of the first output are all of the log.
func (l *Log) inMemory() bool {
	return l.err == nil && l.printed == int64(len(l.tail)) && l.printed <= 2*l.file.half && l.file.times == nil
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

func (l *Log) takeTail(evenUnchanged bool) wire.Tail {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.tailChanged && !evenUnchanged {
		return wire.Tail{}
	}
	l.tailChanged = false
	return wire.Tail{Fence: l.name.Fence, Data: bytes.Clone(l.tail), Printed: new(l.printed)}
}
