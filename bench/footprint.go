package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/spec"
)

const residentBytes = "process_resident_memory_bytes"

// idleUsage is what the costliest server uses while nothing is asked of it.
type idleUsage struct{ mebibytes, percentOfCore float64 }

func (r *runner) measureIdle(ctx context.Context, c *titan.Cluster) (idleUsage, error) {
	const cpuSeconds = "process_cpu_seconds_total"
	if err := pause(ctx, r.idleFor/5); err != nil {
		return idleUsage{}, err
	}
	before, err := c.Sample(ctx, cpuSeconds)
	if err != nil {
		return idleUsage{}, err
	}
	start := time.Now()
	if err := pause(ctx, r.idleFor); err != nil {
		return idleUsage{}, err
	}
	after, err := c.Sample(ctx, cpuSeconds, residentBytes)
	if err != nil {
		return idleUsage{}, err
	}
	used := idleUsage{mebibytes: slices.Max(after[1]) / mebibyte}
	for server, seconds := range after[0] {
		used.percentOfCore = max(used.percentOfCore, 100*(seconds-before[0][server])/time.Since(start).Seconds())
	}
	return used, nil
}

func (r idleUsage) String() string {
	return fmt.Sprintf("at most %s MiB resident and %s%% of a core on a server", number(r.mebibytes), number(r.percentOfCore))
}

func (r *runner) idle(ctx context.Context) error {
	return r.withCluster(ctx, slots, func(c *titan.Cluster) error {
		used, err := r.measureIdle(ctx, c)
		if err == nil {
			fmt.Printf("over %s, with one worker connected: %s\n", r.idleFor, used)
		}
		return err
	})
}

// addWaiting submits runs that hold n jobs behind gates. Each job has a command
// of its own, as in a sweep.
func addWaiting(ctx context.Context, c *titan.Cluster, n int) error {
	parents := []string{"gate"}
	for n > 0 {
		jobs := []spec.Job{{ID: parents[0], Type: spec.TypeGate}}
		for ; n > 0 && len(jobs) < spec.MaxRunJobs; n-- {
			id := "j" + strconv.Itoa(n)
			jobs = append(jobs, spec.Job{ID: id, Command: spec.Command{Argv: []string{"echo", id}}, DependsOn: parents})
		}
		if _, err := c.Client.Submit(ctx, spec.Submission{Workflow: &spec.Workflow{Jobs: jobs}}); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) million(ctx context.Context) error {
	return r.withCluster(ctx, 0, func(c *titan.Cluster) error {
		t := newTable("waiting jobs", "MiB resident", "no-op jobs/s", "ratio", "MiB resident afterwards")
		var first float64
		for i, added := range []int{r.size(10_000), r.size(990_000)} {
			if err := addWaiting(ctx, c, added); err != nil {
				return err
			}
			summary, err := c.Client.Summary(ctx)
			if err != nil {
				return err
			}
			loaded, err := c.Highest(ctx, residentBytes)
			if err != nil {
				return err
			}
			var rates samples
			for range r.rounds {
				// A shorter round would fall either on a garbage collection or between two.
				rate, err := noOpRate(ctx, c, r.size(100_000), fewWorkers, fewWorkersSlots)
				if err != nil {
					return err
				}
				rates = append(rates, rate)
			}
			busy, err := c.Highest(ctx, residentBytes)
			if err != nil {
				return err
			}
			if i == 0 {
				first = rates.median()
			}
			t.row(summary.Counts[spec.JobWaiting], loaded/mebibyte, rates, rates.median()/first, busy/mebibyte)
		}
		if err := t.Flush(); err != nil {
			return err
		}
		return writeThroughSnapshot(ctx, c)
	})
}

// writeThroughSnapshot makes large writes, which call for a snapshot soonest,
// until every server has finished one that it began with all the jobs.
func writeThroughSnapshot(ctx context.Context, c *titan.Cluster) error {
	loaded, err := c.Highest(ctx, "titan_raft_applied_index")
	if err != nil {
		return err
	}
	value := spec.ValueWrite{Value: string(slices.Repeat([]byte("x"), spec.MaxValueBytes))}
	var writes samples
	for {
		for range 50 {
			start := time.Now()
			if _, err := c.Client.PutValue(ctx, "bench", value); err != nil {
				return err
			}
			writes = append(writes, milliseconds(time.Since(start)))
		}
		m, err := c.Sample(ctx, "titan_raft_snapshot_index", "titan_raft_snapshot_pause_seconds", "titan_raft_snapshot_bytes", residentBytes)
		if err != nil {
			return err
		}
		if slices.Min(m[0]) >= loaded {
			fmt.Printf("a snapshot of %s MiB held up applying for at most %s ms, and left %s MiB resident\n",
				number(slices.Max(m[2])/mebibyte), number(1000*slices.Max(m[1])), number(slices.Max(m[3])/mebibyte))
			fmt.Printf("%d writes of 64 KiB until every server had one: %s ms\n", len(writes), writes)
			return nil
		}
	}
}
