package worker

import (
	"context"
	"time"
)

// connectFiles lets an attempt use the store. The caller holds the lock.
func (w *worker) connectFiles(a *Attempt) {
	fence := a.Fence
	a.Store = w.files.ForAttempt(fence, func(reason error) {
		why := ""
		if reason != nil {
			why = reason.Error()
		}
		w.apply(func(time.Time) { w.session.Stalled(fence, why) })
	})
	a.Transfer = func(doing string) {
		w.apply(func(now time.Time) { w.session.Transfer(fence, doing, now) })
	}
	// The attempt's own context ends with its timeout, so this is a new one.
	a.Storing = func() context.Context {
		ctx, stop := context.WithCancel(context.Background())
		wanted := false
		w.apply(func(now time.Time) {
			if wanted = w.session.Storing(fence, now); wanted {
				w.stops[fence] = stop
			}
		})
		if !wanted {
			stop()
		}
		return ctx
	}
}
