package nemesis

import (
	"context"
	"time"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/lab"
)

func fullDisk(r *round)    { r.breakDisk(r.minority(), r.full()) }
func fullDisks(r *round)   { r.breakDisk(r.leaderFirst(), r.full()) }
func stalledDisk(r *round) { r.breakDisk(r.minority(), disk.Condition{Stalled: true}) }

func (r *round) full() disk.Condition {
	return disk.Condition{Full: true, CopyOnWrite: r.rand.IntN(3) > 0}
}

func (r *round) breakDisk(nodes []*lab.Node, condition disk.Condition) {
	r.record.Stoppable = lab.Names(r.strike(nodes...))
	for _, n := range nodes {
		n.SetDisk(condition)
	}
	r.holdTimeouts(4, 16)
	r.healDisk(nodes)
}

func (r *round) healDisk(nodes []*lab.Node) {
	for _, n := range nodes {
		n.HealDisk()
	}
	// A server that has decided to exit is given time to, and is then revived.
	r.hold(300*time.Millisecond, 300*time.Millisecond)
}

// failedWrite fails one write or sync, and lets the server go on if it will. What
// it then believes to be on its disk is put to the test by a power cut.
func failedWrite(r *round) {
	nodes := r.strike(r.minority()...)
	r.record.Stoppable = lab.Names(nodes)
	for _, n := range nodes {
		n.ArmDisk(r.diskFault())
	}
	r.provoke(nodes[0])
	r.healDisk(nodes)
	start(nodes)
	r.holdTimeouts(1, 6)
	if r.rand.IntN(2) == 0 {
		for _, n := range nodes {
			n.CutPower(r.rand.Uint64())
		}
	}
}

// zombieLeader keeps a leader from noticing that it has been cut off and
// replaced: Raft checks its lease in the same loop that waits for the disk.
func zombieLeader(r *round) {
	leader := r.depose(false)
	r.holdTimeouts(0, 4)
	leader.HealDisk()
	r.filter()
}

// slowDiskLeader lets such a leader finish its write while it is still cut off.
// It then commits an entry that its followers took before they replaced it, while
// its next writes keep it from checking its lease. Its links are reset, as it
// otherwise sends the next entry ahead and forgets their answers to that one.
func slowDiskLeader(r *round) {
	leader := r.depose(true)
	leader.SetDisk(disk.Condition{SyncDelay: r.between(r.Lab.ElectionTimeout()/20, r.Lab.ElectionTimeout()/4)})
	r.holdTimeouts(4, 6)
	leader.HealDisk()
	r.filter()
}

// depose cuts off the leader in the middle of a write, and returns once reads of
// what its successor has overwritten are waiting for it.
func (r *round) depose(reset bool) *lab.Node {
	nodes := r.leaderFirst()
	sendReads := r.Clients.PrepareStaleReads(r.ctx, nodes[0])
	r.record.Stoppable = lab.Names(r.strike(nodes[0]))
	// Writes back to back make it a command that hangs, and not a read's barrier.
	writing, stop := context.WithCancel(r.ctx)
	r.background.Go(func() { r.Clients.Burst(writing, lab.SnapshotEntries) })
	r.hold(20*time.Millisecond, 40*time.Millisecond)
	nodes[0].SetDisk(disk.Condition{Stalled: true})
	r.holdTimeouts(1, 1)
	stop()
	r.filter(lab.Drop{From: nodes[:1], To: nodes[1:], Reset: reset}, lab.Drop{From: nodes[1:], To: nodes[:1], Reset: reset})
	r.holdTimeouts(2, 2)
	sendReads()
	return nodes[0]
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
