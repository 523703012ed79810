package nemesis

import "github.com/titan/titan/chaos/lab"

// These partitions leave every worker able to reach every server, so none of
// them but packet loss is an excuse for losing one.

func (r *round) partition(drops ...lab.Drop) {
	r.filter(drops...)
	r.holdThroughElection()
	r.filter()
}

func isolateLeader(r *round) {
	nodes := r.leaderFirst()
	r.partition(lab.Between(r.strike(nodes[0]), nodes[1:])...)
}

// flapLeader cuts off whoever leads for about as long as an election, again and
// again, so that deposed leaders return with entries that were never committed.
func flapLeader(r *round) {
	for range 4 {
		nodes := r.leaderFirst()
		r.filter(lab.Between(r.strike(nodes[0]), nodes[1:])...)
		r.holdTimeouts(1, 5)
		r.filter()
		if !r.holdTimeouts(0, 1) {
			return
		}
	}
}

func halves(r *round) {
	nodes := r.shuffled(r.Lab.Voters())
	half := len(nodes) / 2
	r.partition(lab.Between(r.strike(nodes[:half]...), nodes[half:])...)
}

// bridge parts the leader's side from the other, but for one server that sees both.
func bridge(r *round) {
	nodes := r.leaderFirst()
	half := len(nodes) / 2
	r.partition(lab.Between(r.strike(nodes[:half]...), r.strike(nodes[half+1:]...))...)
}

func oneWay(r *round) {
	few := r.strike(r.minority()...)
	r.partition(lab.Between(few, lab.Without(r.Lab.Voters(), few...))[r.rand.IntN(2)])
}

func packetLoss(r *round) {
	r.strike(r.Lab.Voters()...)
	r.record.Silenced = lab.Names(r.strike(r.Lab.Workers...))
	r.partition(lab.Drop{From: r.Lab.Nodes(), To: r.Lab.Nodes(), Percent: 5 + r.rand.IntN(30)})
}
