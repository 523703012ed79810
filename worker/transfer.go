package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

const (
	// maxLogReaders bounds the requests that are waiting or have an unsent answer.
	maxLogReaders = 1024
	maxLogWait    = time.Minute
	// startPoll is how often a reader looks whether a queued attempt has started.
	startPoll = 20 * time.Millisecond
)

// expectLogs keeps an attempt that never starts from passing for one whose log is gone.
// It comes before the assignments start, so that they are in the backlog from their first byte.
func (w *worker) expectLogs(down *wire.Down) {
	if w.runner == nil {
		return
	}
	if down.StoreLogs {
		w.runner.Logs.StartStoring()
	}
	for i := range down.Assign {
		w.runner.Logs.Expect(down.Assign[i].Fence)
	}
	for _, fence := range down.Kill {
		w.runner.Logs.Expect(fence)
	}
}

// startLogRead is called with the lock held.
func (w *worker) startLogRead(l *link, request wire.LogRequest) {
	reply := func(chunk wire.LogChunk) {
		l.chunks = append(l.chunks, chunk)
		l.wake()
	}
	switch l.logReaders++; {
	case w.runner == nil:
		reply(wire.LogChunk{ID: request.ID, Next: request.Offset, Done: true, Silent: true})
	case l.logReaders > maxLogReaders:
		reply(wire.LogChunk{ID: request.ID, Next: request.Offset, Error: fmt.Sprintf("worker %s already serves its limit of %d log readers", w.config.Name, maxLogReaders)})
	default:
		w.tasks.Go(func() {
			chunk := w.readLog(l.ctx, request)
			w.apply(func(time.Time) { reply(chunk) })
		})
	}
}

func (w *worker) readLog(ctx context.Context, request wire.LogRequest) wire.LogChunk {
	ctx, cancel := context.WithTimeout(ctx, min(request.Wait, maxLogWait))
	defer cancel()
	// An attempt that has no log yet must not look like one that printed nothing.
	for w.active(request.Fence) && !w.runner.Logs.Live(request.Fence) {
		if !sleep(ctx, startPoll) {
			return wire.LogChunk{ID: request.ID, Next: request.Offset}
		}
	}
	return w.runner.Logs.Read(ctx, request)
}

func (w *worker) active(fence uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.session.Active(fence)
}

// fetch gets a bundle chunk by chunk, and carries on through a change of leader.
func (w *worker) fetch(ctx context.Context, fence uint64, hash string) ([]byte, error) {
	var data []byte
	for {
		request := wire.BundleRequest{Fence: fence, Hash: hash, Offset: len(data)}
		answer := make(chan wire.BundleChunk, 1)
		w.apply(func(time.Time) {
			w.fetches[request] = answer
			if w.link != nil {
				w.link.fetch = append(w.link.fetch, request)
				w.link.wake()
			}
		})
		select {
		case <-ctx.Done():
			w.apply(func(time.Time) { delete(w.fetches, request) })
			return nil, ctx.Err()
		case chunk := <-answer:
			data = append(data, chunk.Data...)
			switch {
			case chunk.Error != "":
				return nil, errors.New(chunk.Error)
			case len(data) == chunk.Size:
				return data, nil
			case len(chunk.Data) == 0 || len(data) > chunk.Size || chunk.Size > spec.MaxBundleBytes:
				return nil, fmt.Errorf("the leader sent %d bytes of a bundle of %d", len(data), chunk.Size)
			}
		}
	}
}
