package nemesis

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
)

// waitLimit bounds a wait for the cluster within a fault. Running out of it is
// no verdict: the fault moves on, and the quiet phase judges the cluster.
const waitLimit = 20 * time.Second

// round is one injection of one fault.
type round struct {
	Config
	ctx    context.Context
	track  track
	rand   *rand.Rand
	record history.Fault
	// background holds the tasks that the fault has left running.
	background sync.WaitGroup
}

func (r *round) play(f fault) {
	f.inject(r)
	if r.track == servers {
		// As a supervisor would. Each unasked exit is on record by now.
		start(r.Lab.Voters())
	}
	r.background.Wait()
	if len(r.record.Nodes) > 0 {
		r.record.Name, r.record.To = f.name, r.Recorder.Now().At
		r.Recorder.Record(func(h *history.History) { h.Faults = append(h.Faults, r.record) })
	}
}

// next returns a round of its own for a further fault.
func (r *round) next() *round {
	return &round{Config: r.Config, ctx: r.ctx, track: r.track, rand: rand.New(rand.NewPCG(r.rand.Uint64(), 0))}
}

// strike notes that the fault is about to hit these nodes, and returns them. A
// round that strikes nothing is not recorded.
func (r *round) strike(nodes ...*lab.Node) []*lab.Node {
	if len(r.record.Nodes) == 0 {
		r.record.From = r.Recorder.Now().At
	}
	for _, n := range nodes {
		if !slices.Contains(r.record.Nodes, n.Name) {
			r.record.Nodes = append(r.record.Nodes, n.Name)
		}
	}
	return nodes
}

func (r *round) between(least, most time.Duration) time.Duration {
	return least + time.Duration(r.rand.Int64N(int64(most-least)+1))
}

// hold waits for a random time, and reports whether the run goes on.
func (r *round) hold(least, most time.Duration) bool { return lab.Sleep(r.ctx, r.between(least, most)) }

// holdTimeouts is hold in units of the election timeout.
func (r *round) holdTimeouts(least, most int) bool {
	return r.hold(time.Duration(least)*r.Lab.ElectionTimeout(), time.Duration(most)*r.Lab.ElectionTimeout())
}

// holdThroughElection waits for what is usually long enough to elect a leader.
func (r *round) holdThroughElection() { r.holdTimeouts(4, 10) }

func (r *round) await(check func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(r.ctx, waitLimit)
	defer cancel()
	return lab.Await(ctx, func() error { return check(ctx) }) == nil
}

// leaderFirst returns the voters in random order but for the leader, which is
// first. If there is no leader any voter stands in.
func (r *round) leaderFirst() []*lab.Node {
	nodes := r.shuffled(r.Lab.Voters())
	r.await(func(ctx context.Context) error {
		leader, _, err := r.Lab.Leader(ctx)
		if err == nil {
			nodes = append([]*lab.Node{leader}, lab.Without(nodes, leader)...)
		}
		return err
	})
	return nodes
}

func (r *round) shuffled(nodes []*lab.Node) []*lab.Node {
	nodes = slices.Clone(nodes)
	r.rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes
}

// minority returns from one server up to as many as the cluster can lose. The
// leader is among them half of the time.
func (r *round) minority() []*lab.Node {
	nodes := r.leaderFirst()
	count := 1 + r.rand.IntN((len(nodes)-1)/2)
	return nodes[r.rand.IntN(2):][:count]
}

func (r *round) filter(drops ...lab.Drop) { r.Lab.Filter(string(r.track), drops...) }

func start(nodes []*lab.Node) {
	for _, n := range nodes {
		n.Start()
	}
}
