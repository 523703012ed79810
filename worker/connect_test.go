package worker_test

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker"
)

func TestAShortLeaseOutlastsElectionsInALargeFleet(t *testing.T) {
	const lease, election = 3 * time.Second, 2 * time.Second
	synctest.Test(t, func(t *testing.T) {
		l := &leader{
			t: t, results: map[uint64]wire.Result{},
			welcome: wire.Welcome{Version: wire.Version, Cluster: "c", Term: 1, Heartbeat: 2 * time.Second},
			answer:  func(up wire.Up, down *wire.Down) { down.Renewed = up.Renew },
		}
		var electing, running atomic.Bool
		config := configFor("", "leader")
		config.Dial = func(context.Context, string) (net.Conn, error) {
			if electing.Load() {
				return nil, syscall.ECONNREFUSED
			}
			near, far := net.Pipe()
			go l.serve(far)
			return near, nil
		}
		config.Executor = func(ctx context.Context, _ worker.Attempt) wire.Result {
			running.Store(true)
			defer running.Store(false)
			<-ctx.Done()
			return wire.Result{Outcome: spec.OutcomeCancelled}
		}
		start(t, config)
		var attempt execution.Spec
		attempt.Lease = lease
		fence := l.assign(attempt)
		l.await("the attempt to start", running.Load)
		for i := range 50 {
			electing.Store(true)
			l.hangUp()
			time.Sleep(election)
			electing.Store(false)
			l.await("a session", func() bool { return l.conn != nil })
			time.Sleep(lease/4 - 10*time.Millisecond) // The next renewal is nearly due.
			if !running.Load() {
				t.Fatalf("election %d has cost the attempt its lease", i+1)
			}
		}
		l.send(wire.Down{Kill: []uint64{fence}})
		l.result(fence)
	})
}
