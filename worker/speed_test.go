package worker_test

import (
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/wire"
)

const benchSlots = 16

// BenchmarkBareExec is the limit that BenchmarkAttempts is measured against.
func BenchmarkBareExec(b *testing.B) {
	var started atomic.Int64
	var slots sync.WaitGroup
	for range benchSlots {
		slots.Go(func() {
			for started.Add(1) <= int64(b.N) {
				if err := exec.Command("/usr/bin/true").Run(); err != nil {
					b.Error(err)
				}
			}
		})
	}
	slots.Wait()
}

// BenchmarkAttempts has a leader in the same process keep every slot busy.
func BenchmarkAttempts(b *testing.B) {
	l := newLeader(b)
	config := configFor(b.TempDir(), l.address)
	config.Slots = benchSlots
	start(b, config)
	l.run(shell(`true`))
	assigned, ended, done := 0, 0, make(chan struct{})
	refill := func(up wire.Up, down *wire.Down) {
		for ended += len(up.Results); assigned < min(b.N, ended+benchSlots); assigned++ {
			down.Assign = append(down.Assign, execution.Spec{Fence: l.fences.Add(1), Argv: []string{"/usr/bin/true"}})
		}
		if ended == b.N {
			l.answer = nil
			close(done)
		}
	}
	b.ResetTimer()
	var first wire.Down
	l.locked(func() { refill(wire.Up{}, &first); l.answer = refill })
	l.send(first)
	<-done
	b.StopTimer()
}
