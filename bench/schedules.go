package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/spec"
)

const scheduledWorkflow = "bench"

func countJobs(summary spec.Summary) int {
	total := 0
	for _, n := range summary.Counts {
		total += n
	}
	return total
}

// applySchedules makes n schedules due at one instant of the year.
func applySchedules(ctx context.Context, c *titan.Cluster, n int, due time.Time) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	for i := range n {
		group.Go(func() error {
			_, err := c.Client.ApplySchedule(ctx, spec.ScheduleRequest{Schedule: spec.Schedule{
				Name: "s" + strconv.Itoa(i), Cron: due.UTC().Format("5 4 15 2 1 *"),
				Action: spec.Action{Start: &spec.StartAction{Workflow: scheduledWorkflow}},
			}})
			return err
		})
	}
	return group.Wait()
}

// schedules has no worker, so each firing leaves one queued job to count.
func (r *runner) schedules(ctx context.Context) error {
	n := r.size(10_000)
	return r.withCluster(ctx, 0, func(c *titan.Cluster) error {
		w := &spec.Workflow{Name: scheduledWorkflow, Jobs: []spec.Job{{ID: "main", Command: spec.Command{Argv: []string{r.program}}}}}
		if _, err := c.Client.ApplyWorkflow(ctx, w.Name, spec.Submission{Workflow: w}); err != nil {
			return err
		}
		without, err := r.measureIdle(ctx, c)
		if err != nil {
			return err
		}
		start := time.Now()
		if err := applySchedules(ctx, c, n, start.AddDate(0, 6, 0)); err != nil {
			return err
		}
		applying := time.Since(start)
		with, err := r.measureIdle(ctx, c)
		if err != nil {
			return err
		}
		fmt.Printf("no schedules: %s\n%d idle schedules, applied in %.1f s: %s\n", without, n, applying.Seconds(), with)

		due := time.Now().Add(2*applying + 3*time.Second).Truncate(time.Second)
		if err := applySchedules(ctx, c, n, due); err != nil {
			return err
		}
		if time.Now().After(due) {
			return fmt.Errorf("applying the schedules again took %s too long", time.Since(due))
		}
		return awaitFirings(ctx, c, n, due)
	})
}

// awaitFirings times what a reader sees, not the leader's own stamps, which come
// before the commit.
func awaitFirings(ctx context.Context, c *titan.Cluster, n int, due time.Time) error {
	for wait := time.Until(due); ; wait = 10 * time.Millisecond {
		if err := pause(ctx, wait); err != nil {
			return err
		}
		summary, err := c.Client.Summary(ctx)
		switch started := countJobs(summary); {
		case err != nil:
			return err
		case started == n:
			fmt.Printf("%d schedules due in one second: all their runs were committed after %s ms\n", n, number(milliseconds(time.Since(due))))
			return nil
		case started > n || time.Since(due) > time.Minute:
			return fmt.Errorf("%d schedules started %d runs", n, started)
		}
	}
}
