package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

const (
	storyInterval = 650 * time.Millisecond
	maxStories    = 24
	gateID        = "gate"
)

// story is the life of one random graph in the hands of one client.
type story struct {
	*Workload
	ctx   context.Context
	rand  *rand.Rand
	run   string
	graph []step
}

// graphs begins stories at a steady pace.
func (w *Workload) graphs(ctx, pace context.Context, r *rand.Rand) {
	room := make(chan struct{}, maxStories)
	for number := 0; ; number++ {
		select {
		case room <- struct{}{}:
		case <-pace.Done():
			return
		}
		s := &story{Workload: w, ctx: ctx, rand: rand.New(rand.NewPCG(r.Uint64(), 0)), run: fmt.Sprint("graph-", number)}
		w.clients.Go(func() {
			s.tell()
			<-room
		})
		if !lab.Sleep(pace, storyInterval) {
			return
		}
	}
}

// floods submits, now and then, so many instant jobs that workers ask for more
// than their slots. Slow jobs follow, which leave the last ones to be returned.
func (w *Workload) floods(ctx, pace context.Context, r *rand.Rand) {
	slots := lab.WorkerSlots * len(w.Lab.Workers)
	for lab.Sleep(pace, time.Duration(5+r.IntN(20))*time.Second) {
		graph := make([]step, 8*slots)
		for i := range graph {
			graph[i].ID, graph[i].AtMostOnce = fmt.Sprint("f", i), r.IntN(100) == 0
			if i/slots == 6 {
				graph[i].first = 0.6
			}
		}
		run := w.unique("flood")
		w.plan(run, graph...)
		w.retry(ctx, w.submit(run, w.workflow("flood", graph)))
		w.awaitEnd(ctx, run)
	}
}

// StartSlowJobs starts a run with two slow jobs for each worker, and gives them a moment
// to start. If a worker is then lost, its jobs end unheard, and their slower
// replacements are still running when it comes back with the results.
func (w *Workload) StartSlowJobs(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	run, slow := w.unique("slow"), 2*len(w.Lab.Workers)
	var graph []step
	for i := range slow {
		graph = append(graph, step{Job: history.Job{ID: fmt.Sprint("slow", i), AtMostOnce: i%4 == 3}, first: 2, later: 5})
	}
	for _, parent := range graph[:slow] {
		graph = append(graph, step{Job: history.Job{ID: "after-" + parent.ID, Parents: []string{parent.ID}, Reads: parent.ID}})
	}
	w.plan(run, graph...)
	if w.retry(ctx, w.submit(run, w.workflow("slow", graph))).Outcome == history.OK {
		lab.Sleep(ctx, 200*time.Millisecond) // they were assigned with the submit
	}
}

func (s *story) tell() {
	s.graph = grow(s.rand, nil, 2+s.rand.IntN(5), false)
	pick(s.rand, s.plain, s.plain, s.cancelled, s.cancelled, s.extended, s.extended, s.gated)()
	status, ok := s.awaitEnd(s.ctx, s.run)
	if ok && status.State != spec.RunCompleted && len(s.gates()) == 0 && s.rand.IntN(2) == 0 {
		s.retry(s.ctx, s.change(history.Retry, s.run, ""))
		s.awaitEnd(s.ctx, s.run)
	}
	if s.rand.IntN(4) == 0 {
		s.retry(s.ctx, s.submit(s.run, s.workflow("graph", s.original())))
	}
}

func (s *story) original() (graph []step) {
	for _, job := range s.graph {
		if !job.Late {
			graph = append(graph, job)
		}
	}
	return graph
}

func (s *story) gates() (gates []step) {
	for _, job := range s.graph {
		if job.Type == spec.TypeGate {
			gates = append(gates, job)
		}
	}
	return gates
}

// race sends requests at the same time, each until it is answered.
func (s *story) race(ops ...op) {
	var group sync.WaitGroup
	for _, o := range ops {
		group.Go(func() { s.retry(s.ctx, o) })
	}
	group.Wait()
}

// plain submits the graph, sometimes twice at once, and leaves it to run.
func (s *story) plain() {
	s.plan(s.run, s.graph...)
	workflow := s.workflow("graph", s.graph)
	s.race([]op{s.submit(s.run, workflow), s.submit(s.run, workflow)}[s.rand.IntN(2):]...)
}

// cancelled cancels the run or one job in mid-flight, and looks at once at
// which attempts there are, since no others may follow.
func (s *story) cancelled() {
	s.plain()
	pause(s.ctx, s.rand, time.Second)
	s.retry(s.ctx, s.change(history.Cancel, s.run, pick(s.rand, "", pick(s.rand, s.graph...).ID)))
	s.sight(s.ctx, s.run)
}

// extended adds jobs below parents that have ended, are ending or have yet to
// start. A gate keeps the run open meanwhile.
func (s *story) extended() {
	parents := s.graph
	s.graph = append(s.graph[:len(parents):len(parents)], step{Job: history.Job{ID: gateID, Type: spec.TypeGate}})
	s.plain()
	for range 1 + s.rand.IntN(2) {
		pause(s.ctx, s.rand, 1500*time.Millisecond)
		before := len(parents)
		parents = grow(s.rand, parents, 1+s.rand.IntN(3), true)
		late := parents[before:]
		s.graph = append(s.graph, late...)
		s.plan(s.run, late...)
		fragment := s.workflow("", late)
		s.race([]op{s.extend(s.run, fragment), s.extend(s.run, fragment)}[s.rand.IntN(2):]...)
	}
	s.retry(s.ctx, s.change(history.Approve, s.run, gateID))
}

// gated puts a gate in the graph and then approves it, rejects it, or does both
// at once.
func (s *story) gated() {
	gate := step{Job: history.Job{ID: gateID, Type: spec.TypeGate, Parents: []string{s.graph[0].ID}}}
	s.graph = append(s.graph, gate, step{Job: history.Job{ID: "after", Parents: []string{gateID}}})
	s.plain()
	if !s.awaitGate() {
		return
	}
	pause(s.ctx, s.rand, time.Second)
	approve, reject := s.change(history.Approve, s.run, gateID), s.change(history.Reject, s.run, gateID)
	s.race(pick(s.rand, []op{approve}, []op{reject}, []op{approve, reject}, []op{reject, approve})...)
}

// awaitGate reports whether the gate came to ask for a decision.
func (s *story) awaitGate() bool {
	for lab.Sleep(s.ctx, 300*time.Millisecond) {
		var gate spec.JobStatus
		call := s.retry(s.ctx, op{
			call:    history.Call{Kind: history.Read, Key: s.run, Job: gateID},
			request: lab.Request{Path: "/v1/runs/" + s.run + "/jobs/" + gateID, Out: &gate},
		})
		if call.Outcome != history.OK || gate.State.Ended() {
			return false
		}
		if gate.State == spec.JobApproval {
			return true
		}
	}
	return false
}
