package workload

import (
	_ "embed"
	"strconv"

	"github.com/titan/titan/spec"
)

//go:embed observe.sh
var observerScript string

// observe returns a job that writes its files' digest or its secret to the
// ledger. No loss of a worker keeps it from exiting with status in the end.
func (w *Workload) observe(id, label, what string, status int) spec.Job {
	job := spec.Job{ID: id}
	job.Command.Argv = []string{"sh", w.observer, w.Recorder.LedgerPath(), label, what, strconv.Itoa(status)}
	job.MaxLosses = new(spec.UnlimitedLosses)
	return job
}
