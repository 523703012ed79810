package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/spec"
)

const (
	graphSlots = 20
	// The few simulated workers have enough slots to fill the leader's batches.
	fewWorkers, fewWorkersSlots = 8, 128
)

func (r *runner) replayGraphs(ctx context.Context) error {
	if len(r.graphs) == 0 {
		fmt.Println("not measured: name a graph with -graph FILE[:SCALE]")
		return nil
	}
	return r.withCluster(ctx, graphSlots, func(c *titan.Cluster) error {
		t := newTable("graph", "scale", "jobs", "seconds", "with no overhead", "percent over")
		defer t.Flush()
		for _, graph := range r.graphs {
			file, scale, _ := strings.Cut(graph, ":")
			scale = cmp.Or(scale, "1")
			f, err := c.Bench(ctx, "graph", file, "--scale", scale)
			if err != nil {
				return err
			}
			t.row(filepath.Base(file), scale, f["jobs"], fmt.Sprintf("%.2f", f["seconds"]), fmt.Sprintf("%.2f", f["seconds_without_overhead"]), f["percent_over"])
		}
		return nil
	})
}

// noOpRate returns the jobs a second that simulated workers complete.
func noOpRate(ctx context.Context, c *titan.Cluster, jobs, workers, slotsEach int) (float64, error) {
	f, err := c.Bench(ctx, "jobs", "--jobs", strconv.Itoa(jobs), "--simulate", strconv.Itoa(workers), "--slots", strconv.Itoa(slotsEach))
	return f["jobs_per_second"], err
}

func (r *runner) simulated(ctx context.Context) error {
	jobs, many := r.size(50_000), r.size(1000)
	var onFew, onMany samples
	return r.withCluster(ctx, 0, func(c *titan.Cluster) error {
		for range r.rounds {
			few, err := noOpRate(ctx, c, jobs, fewWorkers, fewWorkersSlots)
			if err != nil {
				return err
			}
			rate, err := noOpRate(ctx, c, jobs, many, 1)
			if err != nil {
				return err
			}
			onFew, onMany = append(onFew, few), append(onMany, rate)
		}
		t := newTable("workers", "slots each", "jobs", "jobs/s", "ratio")
		t.row(fewWorkers, fewWorkersSlots, jobs, onFew, 1)
		t.row(many, 1, jobs, onMany, onMany.median()/onFew.median())
		return t.Flush()
	})
}

func (r *runner) admit(ctx context.Context) error {
	sizes := [2]int{r.size(spec.MaxRunJobs / 10), r.size(spec.MaxRunJobs)}
	var admitted, cancelled [2]samples
	return r.withCluster(ctx, 0, func(c *titan.Cluster) error {
		for range r.rounds {
			for i, jobs := range sizes {
				f, err := c.Bench(ctx, "admit", "--jobs", strconv.Itoa(jobs))
				if err != nil {
					return err
				}
				admitted[i], cancelled[i] = append(admitted[i], f["seconds"]), append(cancelled[i], f["seconds_to_cancel"])
			}
		}
		t := newTable("jobs", "seconds to admit", "ratio", "seconds to cancel")
		for i, jobs := range sizes {
			t.row(jobs, admitted[i], admitted[i].median()/admitted[0].median(), cancelled[i])
		}
		return t.Flush()
	})
}
