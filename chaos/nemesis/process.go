package nemesis

import (
	"time"

	"github.com/titan/titan/chaos/lab"
)

func killLeader(r *round)   { r.kill(r.leaderFirst()[:1]) }
func killFollower(r *round) { r.kill(r.leaderFirst()[1:2]) }
func killServers(r *round)  { r.kill(r.leaderFirst()) }

func killMajority(r *round) {
	nodes := r.shuffled(r.Lab.Voters())
	r.kill(nodes[:len(nodes)/2+1])
}

func (r *round) kill(nodes []*lab.Node) {
	for _, n := range r.strike(nodes...) {
		n.Kill()
	}
	r.hold(0, 1500*time.Millisecond)
	start(nodes)
}

func stopLeader(r *round) { r.terminate(r.strike(r.leaderFirst()[0])[0]) }

// terminate restarts a node gracefully, unless that takes too long.
func (r *round) terminate(n *lab.Node) {
	r.stop(n)
	n.Start()
}

func (r *round) stop(n *lab.Node) {
	select {
	case <-n.Terminate():
	case <-time.After(waitLimit):
		n.Kill()
	}
}

// pauseLeader wakes a deposed leader with reads already waiting for it, so that
// it meets them before it can learn of its successor.
func pauseLeader(r *round) {
	leader := r.leaderFirst()[0]
	sendReads := r.Clients.PrepareStaleReads(r.ctx, leader)
	r.strike(leader)
	leader.Pause()
	r.holdThroughElection()
	sendReads()
	leader.Resume()
}

func pauseFollower(r *round) {
	follower := r.strike(r.leaderFirst()[1])[0]
	follower.Pause()
	r.holdThroughElection()
	follower.Resume()
}
