package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/titan/titan/bench/titan"
)

// soakPeriods is how many rows the soak prints.
const soakPeriods = 6

// soak keeps few ended jobs and snapshots often, so that a minute holds many
// rounds of both.
func (r *runner) soak(ctx context.Context) error {
	batch := r.size(1000)
	return r.withCluster(ctx, slots, func(c *titan.Cluster) error {
		t := newTable("seconds", "jobs ended", "jobs kept", "MiB resident", "MiB on disk", "goroutines", "open files")
		defer t.Flush()
		start := time.Now()
		end := start
		for range soakPeriods {
			end = end.Add(r.soakFor / soakPeriods)
			var resident, disk, goroutines, files float64
			for more := true; more; more = time.Now().Before(end) {
				if _, err := c.Bench(ctx, "jobs", "--jobs", strconv.Itoa(batch), "--program", r.program); err != nil {
					return err
				}
				m, err := c.Sample(ctx, residentBytes, "go_goroutines", "process_open_fds")
				if err != nil {
					return err
				}
				resident, disk = max(resident, slices.Max(m[0])), max(disk, c.DiskBytes())
				goroutines, files = max(goroutines, slices.Max(m[1])), max(files, slices.Max(m[2]))
			}
			summary, err := c.Client.Summary(ctx)
			if err != nil {
				return err
			}
			t.row(int(time.Since(start).Seconds()), summary.Ended, countJobs(summary), resident/mebibyte, disk/mebibyte, goroutines, files)
		}
		return nil
	}, "--keep-jobs", strconv.Itoa(10*batch), "--snapshot-entries", strconv.Itoa(r.size(4000)))
}
