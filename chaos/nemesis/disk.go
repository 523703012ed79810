package nemesis

import (
	"time"

	"github.com/titan/titan/chaos/lab"
)

func fullDisk(r *round)    { r.spoil(lab.DiskFull) }
func stalledDisk(r *round) { r.spoil(lab.DiskStalled) }

func (r *round) spoil(condition lab.Disk) {
	nodes := r.strike(r.minority()...)
	r.record.Stoppable = lab.Names(nodes)
	for _, n := range nodes {
		n.SetDisk(condition)
	}
	r.holdTimeouts(4, 16)
	for _, n := range nodes {
		n.SetDisk(lab.DiskSound)
	}
	// A server that has decided to exit is given time to, and is then revived.
	r.hold(300*time.Millisecond, 300*time.Millisecond)
}

// expendable returns servers whose data the cluster can lose. That takes a
// whole cluster: otherwise an earlier wipe and this one could add up to a
// majority, which no system survives.
func (r *round) expendable() []*lab.Node {
	if !r.await(r.Lab.Whole) {
		return nil
	}
	return r.strike(r.minority()...)
}

func wipe(r *round) {
	nodes := r.expendable()
	for _, n := range nodes {
		n.Wipe()
	}
	r.hold(0, time.Second)
	start(nodes)
}

// truncate starts servers on damaged files, which they may refuse but must not
// spread, and then mends them as an operator would.
func truncate(r *round) {
	nodes := r.expendable()
	r.record.Stoppable = lab.Names(nodes)
	for _, n := range nodes {
		n.Truncate(r.rand.IntN, r.rand.Float64()*r.rand.Float64())
		n.Start()
	}
	r.holdThroughElection()
	for _, n := range nodes {
		n.Wipe()
	}
	start(nodes)
}
