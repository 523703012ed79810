package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// watchdog ends a request whose body has stopped moving.
type watchdog struct {
	timer  *time.Timer
	cancel context.CancelCauseFunc

	// mu is held during a read, and source is nil once the request is over. net/http
	// can go on reading a body after it has returned, when its buffer is another's.
	mu     sync.Mutex
	source io.Reader
}

func newWatchdog(ctx context.Context) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	stalled := fmt.Errorf("nothing has moved for %s", stallTimeout)
	return ctx, &watchdog{cancel: cancel, timer: time.AfterFunc(stallTimeout, func() { cancel(stalled) })}
}

func (w *watchdog) reader(source io.Reader) io.Reader {
	w.source = source
	return w
}

func (w *watchdog) Read(buffer []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.source == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	w.timer.Reset(stallTimeout)
	return w.source.Read(buffer)
}

func (w *watchdog) stop() {
	w.cancel(nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.source = nil
	w.timer.Stop()
}
