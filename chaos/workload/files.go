package workload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

const (
	// largeFileBytes takes several log entries in format 1, and several chunks to a worker.
	// Every snapshot carries it from then on, so a run has only one such file.
	largeFileBytes = 600 << 10
	smallFileBytes = 8 << 10
)

var shipper = account{tenant: "files"}

// archive is a bundle of one file of random bytes, whose name no other has. So
// a file that another run left in a workspace shows beside it.
type archive struct {
	data   []byte
	digest string
}

func newArchive(r *rand.Rand, size int) archive {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(r.Uint32())
	}
	sum := sha256.Sum256(content)
	digest := hex.EncodeToString(sum[:])
	data, err := bundle.PackFiles(map[string][]byte{"data-" + digest: content})
	if err != nil {
		panic(fmt.Sprintf("one small file cannot be packed: %v", err))
	}
	return archive{data: data, digest: digest}
}

// storeArchive uploads until that is answered. It outwaits full disks, as a user would.
func (w *Workload) storeArchive(ctx context.Context, by account, a archive) {
	hash := bundle.Hash(a.data)
	for {
		request := w.write(http.MethodPut, "/v1/bundles/"+hash, a.data, nil)
		request.Timeout = 5 * time.Second
		call := w.retry(ctx, op{call: history.Call{Kind: history.Upload, Key: hash}, request: request}.as(by))
		if !strings.Contains(call.Error, history.DiskFull) || !lab.Sleep(ctx, pollPause) {
			return
		}
	}
}

// fileRun is a run whose jobs take the digest of an archive's file.
type fileRun struct {
	account  account
	id       string
	workflow string
	archive  archive
	// delays has one for each job.
	delays []time.Duration
	fails  bool
}

// runWithFiles submits a run whose archive is stored, and records how it ends. It
// returns the answer to the submit, and records nothing else if that is a refusal.
func (w *Workload) runWithFiles(ctx context.Context, f fileRun) history.Call {
	record := history.FileRun{Label: w.unique("files"), Run: f.id, Digest: f.archive.digest, Want: spec.RunCompleted}
	status := 0
	if f.fails {
		status, record.Want = 1, spec.RunFailed
	}
	workflow := &spec.Workflow{Name: f.workflow, Project: new(true)}
	for i, delay := range f.delays {
		job := w.observe(fmt.Sprint("sum", i), record.Label, "files", status)
		job.Delay = new(spec.Duration(delay))
		workflow.Jobs, record.Jobs = append(workflow.Jobs, job), append(record.Jobs, job.ID)
	}
	submission := spec.Submission{ID: f.id, Workflow: workflow, Bundle: bundle.Hash(f.archive.data)}
	call := w.retry(ctx, w.admission(history.Submit, f.id, "/v1/runs", submission).as(f.account))
	if call.Outcome == history.OK {
		record.State = w.endOf(ctx, f.account, f.id)
		w.Recorder.Record(func(h *history.History) { h.FileRuns = append(h.FileRuns, record) })
	}
	return call
}

// mustRunWithFiles is runWithFiles for a submit that Titan has no reason to refuse.
func (w *Workload) mustRunWithFiles(ctx context.Context, f fileRun) {
	if call := w.runWithFiles(ctx, f); call.Code != "" {
		refused := history.FileRun{Run: f.id, Want: spec.RunCompleted, Refusal: call.Error}
		w.Recorder.Record(func(h *history.History) { h.FileRuns = append(h.FileRuns, refused) })
	}
}

// shipFiles runs jobs on new files and on those of earlier runs. A run's jobs
// start seconds apart, so that faults fall between them.
func (w *Workload) shipFiles(ctx, pace context.Context, r *rand.Rand) {
	var stored []archive
	for pause(pace, r, time.Second) {
		f := fileRun{account: shipper, id: w.unique("shipped"), workflow: "shipped", delays: []time.Duration{0, 0, 2 * time.Second}}
		if len(stored) > 1 && r.IntN(2) == 0 {
			f.archive = pick(r, stored[1], pick(r, stored...))
		} else {
			size := 1 + r.IntN(smallFileBytes)
			if len(stored) == 1 {
				size = largeFileBytes
			}
			f.archive = newArchive(r, size)
			w.storeArchive(ctx, shipper, f.archive)
			stored = append(stored, f.archive)
		}
		w.mustRunWithFiles(ctx, f)
	}
}

// recycleID runs new files under one id again and again, and deletes each run as
// it ends. Those that fail leave their workspaces on the workers until then.
func (w *Workload) recycleID(ctx, pace context.Context, r *rand.Rand) {
	for w.does(deletedRuns) && pause(pace, r, 4*time.Second) {
		f := fileRun{account: shipper, id: "recycled", workflow: "recycled", archive: newArchive(r, 64), delays: []time.Duration{0}, fails: r.IntN(2) == 0}
		w.storeArchive(ctx, shipper, f.archive)
		w.mustRunWithFiles(ctx, f)
		w.retry(ctx, w.deleteRun(f.id).as(shipper))
	}
}
