package workload

import (
	"context"
	_ "embed"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

//go:embed pipeline.sh
var pipelineScript string

const (
	maxOpenPipelines = 5
	// pipelinesPerArchive is how many in a row ship one file, and so share a cached job.
	pipelinesPerArchive = 4
)

var pipelineAccount = account{tenant: "pipelines"}

// output is the files that a job makes.
type output struct{ files, bytes int }

var (
	oneSmall  = output{1, 2000}
	manySmall = output{150, 300}
	overABlob = output{1, blob.ChunkBytes + 300_000}
)

// pipelines passes files along graphs. It waits for format 2, and then starts at least one.
func (w *Workload) pipelines(ctx, pace context.Context, r *rand.Rand) {
	if !w.awaitFormat2(ctx) {
		return
	}
	w.retry(ctx, w.setSecret().as(pipelineAccount))
	var shipped archive
	open := make(chan struct{}, maxOpenPipelines)
	for number := 0; number == 0 || pause(pace, r, 2*time.Second); number++ {
		select {
		case open <- struct{}{}:
		case <-ctx.Done():
			return
		}
		if number > 0 && pace.Err() != nil {
			return
		}
		if number%pipelinesPerArchive == 0 {
			shipped = newArchive(r, smallFileBytes)
			w.storeArchive(ctx, pipelineAccount, shipped)
		}
		made := pick(r, oneSmall, manySmall)
		if number%10 == 1 {
			made = overABlob
		}
		submission := spec.Submission{ID: w.unique("pipeline"), Workflow: w.pipeline(r, made), Bundle: bundle.Hash(shipped.data)}
		record := history.Pipeline{Run: spec.RunStatus{ID: submission.ID}, Shipped: shipped.digest, Pruned: number > 0 && r.IntN(3) == 0}
		w.clients.Go(func() {
			defer func() { <-open }()
			w.runPipeline(ctx, submission, record)
		})
	}
}

// pipeline has its last job start late, so that faults and sweeps fall between the
// writing of a file and its reading. One job prints for long enough to be lost midway.
func (w *Workload) pipeline(r *rand.Rand, made output) *spec.Workflow {
	cached, last := w.stage("cached", oneSmall, 1), w.stage("last", oneSmall, 1, "first", "middle", "cached")
	cached.Cache, last.Delay = &spec.Cache{}, new(spec.Duration(pick(r, 0, time.Second, 3*time.Second)))
	return &spec.Workflow{
		Name: "pipeline", Project: new(true),
		Defaults: &spec.JobOptions{
			Secrets: map[string]string{"PASSWORD": secretName}, MaxLosses: new(spec.UnlimitedLosses),
			// An attempt fails while the servers' disks are full.
			Retries: new(8), Backoff: new(spec.Duration(500 * time.Millisecond)),
		},
		Jobs: []spec.Job{
			cached, w.stage("first", made, 1), w.stage("middle", oneSmall, 2, "first", "cached"), last,
			w.stage("talker", oneSmall, pick(r, 3, 16)),
		},
	}
}

func (w *Workload) stage(id string, made output, lines int, parents ...string) spec.Job {
	job := spec.Job{ID: id, DependsOn: parents}
	job.Artifacts, job.Inputs = []string{id}, map[string]string{}
	job.Command.Argv = []string{"sh", w.stageScript, w.Recorder.LedgerPath(), strconv.Itoa(made.files), strconv.Itoa(made.bytes), strconv.Itoa(lines)}
	for _, parent := range parents {
		job.Command.Argv, job.Inputs["FROM_"+parent] = append(job.Command.Argv, parent), parent+"/"+parent
	}
	return job
}

// runPipeline sees a run through. One that is to be pruned goes while later ones may be
// reading its files from the cache.
func (w *Workload) runPipeline(ctx context.Context, s spec.Submission, record history.Pipeline) {
	w.retry(ctx, w.admission(history.Submit, s.ID, "/v1/runs", s).as(pipelineAccount))
	if w.endOf(ctx, pipelineAccount, s.ID) != "" {
		w.retry(ctx, read(s.ID, &record.Run).as(pipelineAccount))
	}
	if record.Pruned {
		record.Downloads = w.downloadAll(ctx, record.Run)
		w.retry(ctx, w.deleteRun(s.ID).as(pipelineAccount))
	}
	w.Recorder.Record(func(h *history.History) { h.Pipelines = append(h.Pipelines, record) })
}

func (w *Workload) deleteRun(run string) op {
	return op{call: history.Call{Kind: history.DeleteRun, Key: run}, request: w.write(http.MethodDelete, "/v1/runs/"+run, nil, nil)}
}
