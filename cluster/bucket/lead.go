package bucket

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
)

const (
	// checkEvery is how often the mark is read, which also shows whether the bucket answers.
	checkEvery = 15 * time.Second
	retryEvery = time.Second
	// A sweep lists the whole prefix, and services charge for that. So the next one
	// waits at least so many times as long as the last one took.
	sweepRest = 20
	// deletesAtOnce is for throughput. The mark is read again before each batch of deletes.
	deletesAtOnce = 8
	deleteBatch   = 256
)

// Write commits a request on the leader.
type Write func(context.Context, fsm.Request) (fsm.Reply, error)

// Lead moves files and sweeps the bucket until ctx, the leadership, ends.
func (r *Router) Lead(ctx context.Context, write Write) {
	for ctx.Err() == nil {
		working, stop := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			r.work(working, write)
		}()
		select {
		case <-ctx.Done():
		case <-r.changed:
		}
		stop()
		<-done
		r.setProblem(nil)
	}
}

func (r *Router) restart() {
	r.setProblem(nil)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *Router) work(ctx context.Context, write Write) {
	var last sweep
	for wait := time.Duration(0); sleep(ctx, wait); {
		storage := r.Node.Stale().Storage()
		err := r.checkMark(ctx, storage.Place)
		_, foreign := errors.AsType[*foreignMark](err)
		switch wait = min(checkEvery, r.SweepEvery); {
		case foreign:
		case err != nil:
			wait = retryEvery
		case len(storage.Sources) > 0:
			err, wait = r.move(ctx, storage, write), retryEvery
		case !storage.Place.IsDisks():
			if began := time.Now(); !began.Before(last.next(r.SweepEvery)) {
				last = sweep{err: r.sweep(ctx, storage.Place), began: began}
				last.took = time.Since(began)
			}
			err = last.err
		}
		r.report(ctx, err)
	}
}

// sweep is how one went.
type sweep struct {
	began time.Time
	took  time.Duration
	err   error
}

func (s sweep) next(every time.Duration) time.Time {
	if s.err != nil {
		return s.began.Add(s.took + min(every, time.Minute))
	}
	return s.began.Add(max(every, sweepRest*s.took))
}

// sweep deletes the garbage in a bucket.
func (r *Router) sweep(ctx context.Context, place record.Place) error {
	store, err := r.client(place)
	if err != nil {
		return err
	}
	deletes, failed := errgroup.WithContext(ctx)
	deletes.SetLimit(deletesAtOnce)
	deletes.Go(func() error {
		state, count := r.Node.Stale(), 0
		for info, err := range store.List(failed) {
			if err != nil {
				return err
			}
			if state.KeepsFiles(info.Key.Owner) {
				continue
			}
			if count++; count%deleteBatch == 1 {
				if err := r.checkMark(failed, place); err != nil {
					return err
				}
			}
			deletes.Go(func() error { return store.Delete(failed, info.Key) })
		}
		return nil
	})
	if err := deletes.Wait(); err != nil {
		return fmt.Errorf("sweep: %w", err)
	}
	return nil
}

// Problem says, on the leader, what keeps it from reaching the bucket, sweeping it or moving files.
func (r *Router) Problem() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.problem
}

func (r *Router) setProblem(problem error) (hadOne bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hadOne, r.problem = r.problem != nil, problem
	return hadOne
}

// report logs only the start and the end of a problem.
func (r *Router) report(ctx context.Context, problem error) {
	if ctx.Err() != nil {
		return
	}
	switch hadOne := r.setProblem(problem); {
	case !hadOne && problem != nil:
		r.Logger.Warn("the bucket or the move of stored files has a problem", "error", problem)
	case hadOne && problem == nil:
		r.Logger.Info("the bucket or the move of stored files works again")
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
