package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

const (
	// soakPeriods is how many rows the soak prints. Its verdict compares the last two thirds.
	soakPeriods = 12
	// levelWithin is how far the last third's mean may be above that of the one before.
	levelWithin = 1.1
	// The retention is this fraction of the soak, so that all that is stored turns over many times.
	soakRetentions = 30
	soakRunJobs    = 10
	soakRunsAtOnce = 8
	maxSoakRate    = 1_000_000
)

// soakWorkflow passes two random files along. Every job prints a line.
const soakWorkflow = `
name: soak
jobs:
  - id: make
    command: head -c 65536 /dev/urandom >raw && echo made
    artifacts: [raw]
  - {id: work1, depends_on: make, command: [uname]}
  - {id: work2, depends_on: make, command: [uname]}
  - {id: work3, depends_on: make, command: [uname]}
  - {id: work4, depends_on: make, command: [uname]}
  - {id: work5, depends_on: make, command: [uname]}
  - {id: work6, depends_on: make, command: [uname]}
  - {id: talk, depends_on: make, command: [seq, "2000"]}
  - id: cut
    depends_on: make
    inputs: {RAW: make/raw}
    command: head -c 4096 "$RAW" >part && echo cut
    artifacts: [part]
  - id: check
    depends_on: [cut, talk, work1, work2, work3, work4, work5, work6]
    inputs: {PART: cut/part}
    command: test $(wc -c <"$PART") -eq 4096 && echo checked
`

// soakGauges are what must level off, in the order of readGauges.
var soakGauges = []string{"MiB resident", "MiB on disk", "goroutines", "open files", "worker: MiB resident", "worker: MiB on disk"}

// soakCounters must all have moved, or the soak has not done what it says.
var soakCounters = []string{"titan_artifact_bytes_total", "titan_log_pack_bytes_total", "titan_store_collected_bytes_total", archivedRuns}

// traffic keeps a cluster busy until stop is closed, and then lets its runs end.
type traffic func(ctx context.Context, c *titan.Cluster, stop <-chan struct{}) error

func (r *runner) soak(ctx context.Context) error { return r.soakUnder(ctx, pipelinesAt(r.soakRate)) }

// flood leaves no core idle.
func (r *runner) flood(ctx context.Context) error {
	return r.soakUnder(ctx, pipelinesAt(maxSoakRate), r.noOpRuns)
}

func (r *runner) soakUnder(ctx context.Context, loads ...traffic) error {
	keep := max(r.soakFor/soakRetentions, 4*time.Second).Truncate(time.Second)
	return r.withCluster(ctx, 0, func(c *titan.Cluster) error {
		for _, name := range []string{"w1", "w2"} {
			if err := c.AddWorker(ctx, name, slots/2, "--keep-logs", keep.String(), "--file-cache", "16MiB"); err != nil {
				return err
			}
		}
		fmt.Printf("runs, audit records and workers' logs are kept for %s\n", keep)
		tasks, running := errgroup.WithContext(ctx)
		pace, stop := context.WithCancel(running)
		defer stop()
		for _, send := range loads {
			tasks.Go(func() error { return send(running, c, pace.Done()) })
		}
		tasks.Go(func() error {
			defer stop()
			return r.watchSoak(running, c)
		})
		return tasks.Wait()
	}, "--keep", keep.String(), "--keep-failed", keep.String(), "--keep-audit", keep.String(), "--archive-after", (keep / 4).String(),
		"--collect-every", (keep / 4).String(), "--snapshot-entries", strconv.Itoa(r.size(4000)))
}

// pipelinesAt starts runs at an even pace, or as fast as they end if that is slower.
func pipelinesAt(jobsPerSecond int) traffic {
	return func(ctx context.Context, c *titan.Cluster, stop <-chan struct{}) error {
		ticker := time.NewTicker(soakRunJobs * time.Second / time.Duration(jobsPerSecond))
		defer ticker.Stop()
		return runNamed(ctx, c, soakWorkflow, soakRunsAtOnce, func() bool {
			select {
			case <-stop:
				return false
			case <-ticker.C:
				return true
			}
		})
	}
}

// noOpRuns starts each large run when the last has ended.
func (r *runner) noOpRuns(ctx context.Context, c *titan.Cluster, stop <-chan struct{}) error {
	for {
		select {
		case <-stop:
			return nil
		default:
		}
		if _, err := noOpRate(ctx, c, r.size(r.jobs), fewWorkers, fewWorkersSlots); err != nil {
			return err
		}
	}
}

// runNamed applies a workflow, and starts a run of it whenever fewer than atOnce are open,
// until next returns false or a run does not complete.
func runNamed(ctx context.Context, c *titan.Cluster, text string, atOnce int, next func() bool) error {
	workflow, _, err := spec.ParseWorkflow("bench.yaml", []byte(text))
	if err != nil {
		return err
	}
	if _, err := c.Client.ApplyWorkflow(ctx, workflow.Name, spec.Submission{Workflow: workflow}); err != nil {
		return err
	}
	runs, ctx := errgroup.WithContext(ctx)
	runs.SetLimit(atOnce)
	for ctx.Err() == nil && next() {
		runs.Go(func() error {
			id := client.NewRunID()
			if err := c.StartByID(ctx, spec.Start{ID: id, Workflow: workflow.Name}); err != nil {
				return err
			}
			status, err := c.Client.WaitRun(ctx, id)
			if err == nil && status.State != spec.RunCompleted {
				err = fmt.Errorf("a run ended %s, with the jobs %v", status.State, status.Counts)
			}
			return err
		})
	}
	return runs.Wait()
}

// watchSoak prints each period as it ends, since an hour is long to wait for a table.
func (r *runner) watchSoak(ctx context.Context, c *titan.Cluster) error {
	names := slices.Concat([]string{"seconds", "jobs ended", "jobs kept", "elections"}, soakGauges)
	printRow := func(cell func(column int) string) {
		for column, name := range names {
			fmt.Printf("%*s   ", len(name), cell(column))
		}
		fmt.Println()
	}
	printRow(func(column int) string { return names[column] })
	var periods [][]float64
	for start := time.Now(); len(periods) < soakPeriods; {
		peaks, err := peaksUntil(ctx, c, start.Add(r.soakFor*time.Duration(len(periods)+1)/soakPeriods), r.soakFor/soakPeriods/30)
		if err != nil {
			return err
		}
		summary, err := c.Client.Summary(ctx)
		if err != nil {
			return err
		}
		elections, err := c.Elections(ctx)
		if err != nil {
			return err
		}
		periods = append(periods, peaks)
		row := slices.Concat([]float64{time.Since(start).Seconds(), float64(summary.Ended), float64(countJobs(summary)), float64(elections)}, peaks)
		printRow(func(column int) string { return number(row[column]) })
	}
	if err := printVerdicts(periods); err != nil {
		return err
	}
	counters, err := c.Sample(ctx, soakCounters...)
	for i, values := range counters {
		if fmt.Printf("%s: %s\n", soakCounters[i], number(slices.Max(values))); slices.Max(values) == 0 && !r.tiny {
			err = fmt.Errorf("%s has not moved", soakCounters[i])
		}
	}
	return err
}

func peaksUntil(ctx context.Context, c *titan.Cluster, end time.Time, every time.Duration) ([]float64, error) {
	peaks := make([]float64, len(soakGauges))
	for more := true; more; more = time.Now().Before(end) {
		if err := pause(ctx, min(max(every, time.Second), time.Until(end))); err != nil {
			return nil, err
		}
		gauges, err := readGauges(ctx, c)
		if err != nil {
			return nil, err
		}
		for i, value := range gauges {
			peaks[i] = max(peaks[i], value)
		}
	}
	return peaks, nil
}

// readGauges takes each from the server, or the worker, that has most.
func readGauges(ctx context.Context, c *titan.Cluster) ([]float64, error) {
	m, err := c.Sample(ctx, residentBytes, "go_goroutines", "process_open_fds")
	if err != nil {
		return nil, err
	}
	workerResident, workerDisk := c.WorkerBytes()
	return []float64{
		slices.Max(m[0]) / mebibyte, c.DiskBytes() / mebibyte, slices.Max(m[1]), slices.Max(m[2]), workerResident / mebibyte, workerDisk / mebibyte,
	}, nil
}

func printVerdicts(periods [][]float64) error {
	const third = soakPeriods / 3
	t := newTable("mean of the peaks", "middle third", "last third", "ratio", "")
	for gauge, name := range soakGauges {
		var middle, last float64
		for i := range third {
			middle += periods[third+i][gauge] / third
			last += periods[2*third+i][gauge] / third
		}
		verdict := "levelled off"
		if last > levelWithin*middle {
			verdict = "still grows"
		}
		t.row(name, middle, last, last/middle, verdict)
	}
	return t.Flush()
}
