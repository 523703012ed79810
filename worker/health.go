package worker

import (
	"context"
	"time"

	"github.com/titan/titan/wire"
)

const healthInterval = time.Second

// watchHealth has a goroutine of its own, so that a disk that hangs holds up no heartbeat.
func (w *worker) watchHealth(ctx context.Context) {
	for sleep(ctx, healthInterval) {
		w.mu.Lock()
		unhealthy := w.session.Unhealthy()
		w.mu.Unlock()
		// Only a thorough check may end trouble, which an attempt can report at any moment.
		if trouble := w.runner.CheckHealth(unhealthy); trouble != nil || unhealthy {
			w.setTrouble(trouble)
		}
	}
}

func (w *worker) setTrouble(trouble *wire.Trouble) {
	w.apply(func(now time.Time) {
		switch unhealthy := w.session.Unhealthy(); {
		case trouble != nil && !unhealthy:
			w.config.Logger.Warn("unhealthy; taking no jobs", "reason", trouble.Reason)
		case trouble == nil && unhealthy:
			w.config.Logger.Info("healthy again")
		}
		w.session.SetTrouble(trouble, now)
	})
}
