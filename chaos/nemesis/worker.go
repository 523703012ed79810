package nemesis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

func (r *round) worker() *lab.Node {
	r.Clients.StartSlowJobs(r.ctx)
	n := r.strike(r.shuffled(r.Lab.Workers)[0])[0]
	r.record.Silenced = []string{n.Name}
	return n
}

// holdAroundLoss usually waits until a silent worker has just been lost, so
// that it returns with old results while their replacements are running.
func (r *round) holdAroundLoss(n *lab.Node) {
	if r.rand.IntN(4) == 0 {
		r.hold(time.Second, lab.WorkerTimeout)
		return
	}
	// Each new leader starts the count afresh, so the time cannot be known.
	r.hold(lab.WorkerTimeout, lab.WorkerTimeout)
	r.await(func(ctx context.Context) error {
		var workers spec.Page[spec.WorkerStatus]
		err := r.Lab.Ask(ctx, lab.Request{Path: "/v1/workers?stale=true", Out: &workers})
		if slices.ContainsFunc(workers.Items, func(w spec.WorkerStatus) bool { return w.Name == n.Name }) {
			return errors.New("it is not lost yet")
		}
		return err
	})
	r.hold(0, time.Second)
}

func killWorker(r *round) {
	n := r.worker()
	n.Kill()
	if r.rand.IntN(2) == 0 {
		r.holdAroundLoss(n)
	}
	n.Start()
}

// wipeWorker leaves a worker without its workspaces, its logs and its copies of stored files.
func wipeWorker(r *round) {
	n := r.worker()
	n.Kill()
	r.hold(500*time.Millisecond, time.Second) // for its jobs to die and stop writing there
	n.Wipe()
	n.Start()
}

func drainWorker(r *round) { r.terminate(r.worker()) }

func pauseWorker(r *round) {
	n := r.worker()
	n.Pause()
	r.holdAroundLoss(n)
	n.Resume()
}

// isolateWorker cuts a worker from the servers, in one direction or in both.
func isolateWorker(r *round) {
	n := r.worker()
	drops := lab.Between([]*lab.Node{n}, r.Lab.Servers())
	r.filter([][]lab.Drop{drops, drops, drops[:1], drops[1:]}[r.rand.IntN(4)]...)
	r.holdAroundLoss(n)
	r.filter()
}

// exileWorker cuts a worker from every node for the rest of the run, by when
// gossip has forgotten it.
func exileWorker(r *round) {
	r.filter(lab.Between([]*lab.Node{r.worker()}, r.Lab.Nodes())...)
	<-r.ctx.Done()
	r.filter()
}
