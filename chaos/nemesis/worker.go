package nemesis

import (
	"time"

	"github.com/titan/titan/chaos/lab"
)

func (r *round) worker() *lab.Node {
	n := r.strike(r.shuffled(r.Lab.Workers)[0])[0]
	r.record.Silenced = []string{n.Name}
	return n
}

// holdAroundLoss usually waits until a silent worker has just been lost, so
// that it returns with old results while their replacements are running.
func (r *round) holdAroundLoss() {
	if r.rand.IntN(4) == 0 {
		r.hold(time.Second, lab.WorkerTimeout)
	} else {
		r.hold(lab.WorkerTimeout+time.Second, lab.WorkerTimeout+3*time.Second)
	}
}

func killWorker(r *round) {
	n := r.worker()
	n.Kill()
	if r.rand.IntN(2) == 0 {
		r.holdAroundLoss()
	}
	n.Start()
}

func drainWorker(r *round) { r.terminate(r.worker()) }

func pauseWorker(r *round) {
	n := r.worker()
	n.Pause()
	r.holdAroundLoss()
	n.Resume()
}

// isolateWorker cuts a worker from the servers, in one direction or in both.
func isolateWorker(r *round) {
	drops := lab.Between([]*lab.Node{r.worker()}, r.Lab.Servers())
	r.filter([][]lab.Drop{drops, drops, drops[:1], drops[1:]}[r.rand.IntN(4)]...)
	r.holdAroundLoss()
	r.filter()
}

// exileWorker cuts a worker from every node for the rest of the run, by when
// gossip has forgotten it.
func exileWorker(r *round) {
	r.filter(lab.Between([]*lab.Node{r.worker()}, r.Lab.Nodes())...)
	<-r.ctx.Done()
	r.filter()
}
