package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/titan/titan/bench/titan"
)

// archiving compares servers that archive as they go with servers that have no need to:
// the ended runs of a round stay below the size at which they would be pressed out.
func (r *runner) archiving(ctx context.Context) error {
	t := newTable("jobs", "jobs/s in memory", "jobs/s archived", "ratio")
	for _, load := range []struct {
		name        string
		slots, jobs int
	}{{"processes", slots, r.size(20_000)}, {"no-ops", 0, r.size(50_000)}} {
		var rates [2]samples
		for range r.rounds {
			for i, after := range []string{"1h", "200ms"} {
				err := r.withCluster(ctx, load.slots, func(c *titan.Cluster) error {
					rate, err := r.pipelineRate(ctx, c, load.jobs, load.slots == 0, i == 1)
					rates[i] = append(rates[i], rate)
					return err
				}, "--archive-after", after)
				if err != nil {
					return err
				}
			}
		}
		t.row(load.name, rates[0], rates[1], rates[1].median()/rates[0].median())
	}
	return t.Flush()
}

func (r *runner) pipelineRate(ctx context.Context, c *titan.Cluster, jobs int, simulated, archives bool) (float64, error) {
	if simulated {
		defer simulateWorkers(ctx, c)()
	}
	runs, began := max(jobs/pipelineJobs, 1), time.Now()
	if _, err := r.runPipelines(ctx, c, runs, pipelineJobs); err != nil {
		return 0, err
	}
	rate := float64(runs*pipelineJobs) / time.Since(began).Seconds()
	archived, err := c.Highest(ctx, archivedRuns)
	if err == nil && !r.tiny && (archives && int(archived) < runs/2 || !archives && archived > 0) {
		err = fmt.Errorf("%.0f of %d runs were archived meanwhile", archived, runs)
	}
	return rate, err
}

// stubs measures what an archived run costs, on the server with the least garbage.
func (r *runner) stubs(ctx context.Context) error {
	runs := r.size(1_000_000)
	return r.withCluster(ctx, 0, func(c *titan.Cluster) error {
		const heap, estimate = "go_memstats_heap_alloc_bytes", `titan_state_bytes{runs="archived"}`
		before, err := c.Sample(ctx, heap)
		if err != nil {
			return err
		}
		a, err := r.fillArchive(ctx, c, runs, 1)
		if err != nil {
			return err
		}
		a.measureMemory()
		if _, _, err := c.TimeRestart(ctx, false); err != nil {
			return err
		}
		after, err := c.Sample(ctx, heap, estimate)
		if err != nil {
			return err
		}
		each := func(bytes float64) float64 { return bytes / float64(runs) }
		t := newTable("runs", "bytes of heap each", "by the servers' estimate", "bytes on disk each", "MiB resident", "at most")
		t.row(runs, each(slices.Min(after[0])-slices.Min(before[0])), each(after[1][0]), each(c.DiskBytes()), a.now, a.peak)
		return t.Flush()
	}, "--archive-after", "10s")
}
