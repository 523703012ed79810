package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker/logs"
)

// packInterval is the pause between rounds of packs. With the time that a round takes,
// it is how much of a log a lost worker takes with it.
const packInterval = time.Second

// fullStorePause spares a full store the same packs every second.
const fullStorePause = 4 * packInterval

// sentPack is a pack that the leader has yet to answer.
type sentPack struct {
	pack   wire.LogPack
	answer chan wire.PackAnswer
}

// storeLogs sends the logs to the store until ctx ends. No attempt waits for it.
func (w *worker) storeLogs(ctx context.Context) {
	var warnAt time.Time
	for more := false; ; {
		if !more {
			select {
			case <-ctx.Done():
				return
			case <-w.packsDue:
			case <-time.After(packInterval):
			}
		}
		var packs []*logs.Pack
		packs, more = w.runner.Logs.Packs(time.Now())
		if len(packs) == 0 {
			continue
		}
		err := w.storePacks(ctx, packs)
		w.countUnstored()
		if err == nil {
			continue
		}
		if ctx.Err() == nil && time.Now().After(warnAt) {
			warnAt = time.Now().Add(warningInterval)
			w.config.Logger.Warn("cannot store logs; they stay on this worker meanwhile", "error", err)
		}
		pause := packInterval
		if errors.Is(err, blob.ErrFull) {
			pause = fullStorePause
		}
		if !sleep(ctx, pause) {
			return
		}
		more = true
	}
}

// countUnstored brings the metric, and a drain, up to date.
func (w *worker) countUnstored() {
	size := w.runner.Logs.Unstored()
	w.apply(func(time.Time) { w.unstored = size })
}

// hastenLogs keeps a drain that has no attempt left from waiting for the next round.
// It is called with the lock held.
func (w *worker) hastenLogs(now time.Time) {
	if w.runner == nil || !w.session.Draining() || len(w.stops) > 0 {
		return
	}
	size := w.runner.Logs.Unstored()
	w.session.SetUnstored(size, now)
	if size != w.drainUnstored {
		w.drainUnstored = size
		select {
		case w.packsDue <- struct{}{}:
		default:
		}
	}
}

func (w *worker) storePacks(ctx context.Context, packs []*logs.Pack) error {
	var group errgroup.Group
	stored := make([]*logs.Pack, len(packs))
	for i, pack := range packs {
		group.Go(func() error {
			err := w.storePack(ctx, pack)
			if err == nil {
				stored[i] = pack
			}
			return err
		})
	}
	err := group.Wait()
	w.runner.Logs.Stored(slices.DeleteFunc(stored, func(pack *logs.Pack) bool { return pack == nil }))
	return err
}

// storePack returns once the state refers to the pack. It carries on through a change of leader.
func (w *worker) storePack(ctx context.Context, pack *logs.Pack) error {
	owner, store, err := w.files.BeginUpload(ctx)
	if err != nil {
		return fmt.Errorf("begin an upload: %w", err)
	}
	file := blob.Ref{Owner: owner, Hash: blob.Sum(pack.Data), Size: int64(len(pack.Data))}
	if err := store.Put(ctx, file.Key(), pack.Data); err != nil {
		return err
	}
	sent := sentPack{pack: wire.LogPack{File: file, Spans: pack.Spans}, answer: make(chan wire.PackAnswer, 1)}
	w.apply(func(time.Time) {
		w.packs[owner] = sent
		if w.link != nil {
			w.link.packs = append(w.link.packs, sent.pack)
			w.link.wake()
		}
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-sent.answer:
		if answer.Refused {
			return errors.New("the upload closed before the leader heard of it")
		}
		return nil
	}
}

// receivePacks is called with the lock held.
func (w *worker) receivePacks(answers []wire.PackAnswer) {
	for _, answer := range answers {
		if sent, ok := w.packs[answer.Owner]; ok {
			delete(w.packs, answer.Owner)
			sent.answer <- answer
		}
	}
}
