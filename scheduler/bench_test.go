package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// BenchmarkJob is the CPU that one job costs a leader, from admission to its end.
func BenchmarkJob(b *testing.B) {
	for _, c := range []struct {
		name           string
		slots, standby int
	}{{"1-slots", 1, 0}, {"16-slots", 16, 0}, {"256-slots", 256, 0}, {"16-slots-standby", 16, 48}} {
		b.Run(c.name, func(b *testing.B) {
			r := newHarness(b, Config{})
			r.checked = false
			w := r.join("w", c.slots)
			flow := &spec.Workflow{}
			for i := range b.N {
				flow.Jobs = append(flow.Jobs, spec.Job{ID: fmt.Sprint("j", i), Command: spec.Command{Argv: []string{"true"}}})
			}
			b.ReportAllocs()
			b.ResetTimer()
			r.write(must(fsm.NewSubmit("r", flow, nil, "")))
			for len(w.assigned) > 0 {
				up := wire.Up{Standby: c.standby}
				for _, a := range w.assigned {
					up.Results = append(up.Results, wire.Result{Fence: a.Fence, Outcome: spec.OutcomeCompleted})
				}
				w.assigned, w.acked = w.assigned[:0], w.acked[:0]
				r.step(Received{Session: w.session, Up: up})
			}
		})
	}
}

// BenchmarkFirings is the time that a leader takes over 10,000 schedules that are due together.
func BenchmarkFirings(b *testing.B) {
	r := newHarness(b, Config{})
	r.checked = false
	for i := range 10_000 {
		r.schedule(spec.Schedule{Name: fmt.Sprint("s", i), Cron: "* * * * *"})
	}
	for b.Loop() {
		r.advance(time.Minute)
	}
}
