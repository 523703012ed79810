package nemesis

import (
	"time"

	"github.com/titan/titan/chaos/lab"
)

func (r *round) slow(delays ...lab.Delay) { r.Lab.Slow(string(r.track), delays...) }

// delay draws a delay for which no packet is held longer than most.
func (r *round) delay(from, to []*lab.Node, most time.Duration) lab.Delay {
	least := r.between(most/10, most)
	return lab.Delay{From: from, To: to, Least: least, Jitter: most - least, Reorder: r.rand.IntN(2) == 0}
}

// slowLinks spreads the servers over a wide and uneven network, on which a
// leader can mostly still hold its lease.
func slowLinks(r *round) {
	nodes := r.strike(r.Lab.Voters()...)
	var delays []lab.Delay
	for i := range nodes {
		delays = append(delays, r.delay(nodes[i:i+1], nodes, r.between(0, r.Lab.ElectionTimeout()/2)))
	}
	r.slow(delays...)
	r.holdTimeouts(6, 14)
	r.slow()
}

// slowLeaderLinks holds what a leader sends, or what it is sent, for longer than
// an election, so that requests and answers of its term arrive in the next.
func slowLeaderLinks(r *round) {
	nodes := r.leaderFirst()
	sendReads := r.Clients.PrepareStaleReads(r.ctx, nodes[0])
	way := lab.Between(r.strike(nodes[0]), nodes[1:])[r.rand.IntN(2)]
	r.slow(r.delay(way.From, way.To, r.between(2*r.Lab.ElectionTimeout(), 8*r.Lab.ElectionTimeout())))
	sendReads()
	r.holdTimeouts(2, 6)
	r.slow()
}

// oneWayLoss loses many of the packets in one direction between a minority and
// the other servers. Unlike a cut, that lets some requests or answers through.
func oneWayLoss(r *round) {
	few := r.strike(r.minority()...)
	drop := lab.Between(few, lab.Without(r.Lab.Voters(), few...))[r.rand.IntN(2)]
	drop.Percent = 20 + r.rand.IntN(60)
	r.partition(drop)
}

// slowWorkerLinks makes assignments, kills and results late. Half of the time it
// also loses packets in one direction.
func slowWorkerLinks(r *round) {
	ways := lab.Between([]*lab.Node{r.worker()}, r.Lab.Servers())
	if r.rand.IntN(2) == 0 {
		drop := ways[r.rand.IntN(2)]
		drop.Percent = 10 + r.rand.IntN(30)
		r.filter(drop)
	}
	r.slow(r.delay(ways[0].From, ways[0].To, lab.WorkerTimeout/8), r.delay(ways[1].From, ways[1].To, lab.WorkerTimeout/8))
	r.hold(2*time.Second, lab.WorkerTimeout)
	r.slow()
	r.filter()
}
