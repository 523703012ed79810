package nemesis

import (
	"context"
	"time"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/lab"
)

// unfinishedBlob begins the name under which a blob is written and synced.
const unfinishedBlob = "new-"

func powerLoss(r *round)    { r.cutPower(r.minority()) }
func powerLossAll(r *round) { r.cutPower(r.leaderFirst()) }

// cutPower stops each disk between two of its operations, which a kill alone
// would seldom hit, and then loses what was not synced.
func (r *round) cutPower(nodes []*lab.Node) {
	r.record.Stoppable = lab.Names(r.strike(nodes...))
	fault := r.diskFault()
	fault.Lasting = true
	for _, n := range nodes {
		n.ArmDisk(fault)
	}
	r.provoke(nodes[0])
	for _, n := range nodes {
		n.ArmDisk(disk.Fault{Lasting: true})
	}
	for _, n := range nodes {
		n.CutPower(r.rand.Uint64())
	}
	r.hold(0, time.Second)
	start(nodes)
}

// diskFault aims at any operation, or at those on one file: most are appends to
// the journal, and would hide the rest.
func (r *round) diskFault() disk.Fault {
	files := [...]string{"", "log.journal", "log.db", "log.db", "state.bin", "snapshots", unfinishedBlob, unfinishedBlob}
	f := disk.Fault{File: files[r.rand.IntN(len(files))], OnlySyncs: r.rand.IntN(2) == 0, After: r.rand.IntN(6), Seed: r.rand.Uint64()}
	if f.File == "state.bin" || f.File == "snapshots" || f.File == unfinishedBlob {
		f.After /= 3
	}
	return f
}

// provoke has the cluster elect, append and take snapshots until a server's
// fault has struck, or for a few seconds.
func (r *round) provoke(n *lab.Node) {
	ctx, cancel := context.WithTimeout(r.ctx, 4*time.Second)
	defer cancel()
	elect, successor := r.rand.IntN(2) == 0, r.shuffled(r.Lab.Voters())[0]
	r.background.Go(func() {
		if elect {
			r.askTransfer(successor)
		}
		r.Clients.Burst(ctx, 2*lab.SnapshotEntries)
	})
	_ = lab.Await(ctx, n.DiskStruck) // a fault that never strikes does no harm
}
