package nemesis

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
)

// Releases change within the rounds of a node's own track. A track of their own
// could start a server while another fault is wiping its folder.

var (
	swapServerFault = fault{name: "swap-server", track: servers, inject: swapServer}
	swapWorkerFault = fault{name: "swap-worker", track: workers, inject: swapWorker}
)

// releases is the course of a run with both releases.
type releases struct {
	upgradeAt time.Time
	// serversNew is set once no server may start as the first release again.
	serversNew bool
	// workerNew is the same for one worker, which can then take the jobs that pass files.
	workerNew bool
	upgrading sync.WaitGroup
}

// UntilUpgrade names the faults that the first release is known to fail under. A
// run with both releases leaves them out while a server may be old.
func UntilUpgrade(chosen []string) (names []string) {
	for _, f := range faults {
		if f.failsFirstRelease && slices.Contains(chosen, f.name) {
			names = append(names, f.name)
		}
	}
	return names
}

// play plays a fault with a release drawn for each node that it may restart,
// and half of the time swaps one node's on purpose first. A fault that must wait
// for the upgrade, or is empty, gives way to a swap.
func (m *releases) play(r *round, f fault) {
	nodes, swap := r.Lab.Workers, swapWorkerFault
	if f.track == servers {
		if !m.serversNew && time.Now().After(m.upgradeAt) {
			m.upgrade(r.next())
		}
		if m.serversNew {
			if f.inject != nil {
				r.play(f)
			}
			return
		}
		nodes, swap = r.Lab.Servers(), swapServerFault
	} else if !m.workerNew && time.Now().After(m.upgradeAt) {
		m.upgradeWorker(r.next())
	}
	if skipped := f.failsFirstRelease || f.inject == nil; r.rand.IntN(2) == 0 || skipped {
		if r.next().play(swap); skipped {
			return
		}
	}
	for _, n := range nodes {
		n.SetOld(r.rand.IntN(2) == 0)
	}
	r.play(f)
}

// upgrade restarts the old servers as new ones. It leaves the request to be
// repeated under the faults that follow.
func (m *releases) upgrade(r *round) {
	m.serversNew = true
	r.play(fault{name: "upgrade", inject: func(r *round) {
		for _, n := range r.shuffled(r.Lab.Servers()) {
			if n.SetOld(false); n.RunsOld() {
				r.strike(n)[0].Kill() // a graceful stop under load can take much of what is left of the run
				n.Start()
				r.holdTimeouts(2, 4)
			}
		}
	}})
	m.upgrading.Go(func() {
		_ = lab.Await(r.ctx, func() error { return r.Lab.Upgrade(r.ctx) }) // the quiet phase asks again
	})
}

func (m *releases) upgradeWorker(r *round) {
	m.workerNew = true
	r.play(fault{name: swapWorkerFault.name, inject: func(r *round) {
		n := r.Lab.Workers[0]
		if n.StayNew(); n.RunsOld() {
			r.record.Silenced = lab.Names(r.strike(n))
			n.Kill()
			n.Start()
		}
	}})
}

func swapWorker(r *round) { r.swap(r.worker()) }

// swapServer also has the server lead, so that each release leads the other.
func swapServer(r *round) {
	n := r.strike(r.shuffled(r.Lab.Voters())[0])[0]
	if r.swap(n); !r.await(r.Lab.Whole) {
		return
	}
	r.askTransfer(n)
	r.tryEarlyUpgrade()
}

func (r *round) swap(n *lab.Node) {
	n.SetOld(!n.RunsOld())
	if r.rand.IntN(2) == 0 {
		n.Kill()
	}
	r.terminate(n)
}

// tryEarlyUpgrade is a dry run, since a request that got no answer could take
// effect later, when it would be right to.
func (r *round) tryEarlyUpgrade() {
	old := slices.DeleteFunc(r.Lab.Voters(), func(n *lab.Node) bool { return !n.RunsOld() })
	if len(old) == 0 {
		return
	}
	outcome, code := lab.Classify(r.Lab.Ask(r.ctx, lab.Request{Method: http.MethodPost, Path: "/v1/cluster/upgrade?dry_run=true"}))
	if outcome == history.OK || code != "" {
		try := history.EarlyUpgrade{At: r.Recorder.Now().At, Old: lab.Names(old), Accepted: outcome == history.OK}
		r.Recorder.Record(func(h *history.History) { h.Releases.Early = append(h.Releases.Early, try) })
	}
}
