package scheduler

import (
	"fmt"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

const fleetWorkers, fleetSlots = 1000, 32

// fleet returns a harness that a large fleet has joined, and the events that did it.
func fleet(b *testing.B) (*harness, []Event) {
	r := newHarness(b, Config{})
	r.checked = false
	var hellos []Event
	for i := range fleetWorkers {
		name := fmt.Sprint("w", i)
		p := r.join(name, fleetSlots)
		hellos = append(hellos, Connected{Session: p.session, Hello: wire.Hello{Worker: p.identity}})
	}
	return r, hellos
}

func busyFleet(b *testing.B) (*harness, []Event) {
	r, hellos := fleet(b)
	r.submit("r", fmt.Sprintf("jobs: [{id: a, command: x, each: {range: %d}}]", fleetWorkers*fleetSlots))
	return r, hellos
}

// BenchmarkFleetReconnects is the step in which a busy fleet finds a new leader.
func BenchmarkFleetReconnects(b *testing.B) {
	r, hellos := busyFleet(b)
	for b.Loop() {
		NewPlanner(r.config, r.term, 1).Step(r.state.Clone(), hellos, r.now)
	}
}

// BenchmarkFleetIsLost is the step in which a busy fleet is given up.
func BenchmarkFleetIsLost(b *testing.B) {
	r, _ := busyFleet(b)
	for b.Loop() {
		planner, state, now := NewPlanner(r.config, r.term, 1), r.state.Clone(), r.now
		for len(state.WorkerNames()) > 0 {
			planner.Step(state, nil, now)
			now.Steady += planner.tick
		}
	}
}

// BenchmarkFleetDoesNotFit is a step with idle workers, and 10,000 jobs that each
// have a concurrency key of their own and need a tag that no worker has.
func BenchmarkFleetDoesNotFit(b *testing.B) {
	r, _ := fleet(b)
	w := &spec.Workflow{Defaults: &spec.JobOptions{Requirement: []string{"gpu"}}}
	for i := range 10_000 {
		id := fmt.Sprint("j", i)
		w.Jobs = append(w.Jobs, spec.Job{ID: id, Command: spec.Command{Shell: "x"}, JobOptions: spec.JobOptions{Concurrency: &spec.Concurrency{Key: id}}})
	}
	r.write(must(fsm.NewSubmit("r", w, nil, "")))
	for b.Loop() {
		r.step()
	}
}
