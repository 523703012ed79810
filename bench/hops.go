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

// Short chains with pauses between them take little from what is measured beside them.
const (
	chainJobs  = 4
	chainPause = 50 * time.Millisecond
)

// hops holds the time from the end of each job to that of the next. A chain's first counts
// from before its submit, or a stall that fell there would not show.
type hops []interval

// startHops runs chains until stop is called.
func startHops(ctx context.Context, c *titan.Cluster, program string) (stop func() (hops, error)) {
	chain := make([]spec.Job, chainJobs)
	for i := range chain {
		if chain[i] = (spec.Job{ID: "j" + strconv.Itoa(i), Command: spec.Command{Argv: []string{program}}}); i > 0 {
			chain[i].DependsOn = []string{chain[i-1].ID}
		}
	}
	pace, stopPace := context.WithCancel(ctx)
	var all hops
	ended := make(chan error, 1)
	go func() {
		var err error
		for err == nil && pause(pace, chainPause) == nil {
			var jobs []spec.JobStatus
			last := time.Now()
			jobs, err = complete(ctx, c, &spec.Workflow{Jobs: chain})
			for _, job := range jobs {
				all, last = append(all, interval{last, job.EndedAt}), job.EndedAt
			}
		}
		ended <- err
	}()
	return func() (hops, error) {
		stopPace()
		err := <-ended
		return all, err
	}
}

// during returns the milliseconds of each hop that overlaps an interval.
func (h hops) during(i interval) (s samples) {
	for _, hop := range h {
		if hop.from.Before(i.to) && hop.to.After(i.from) {
			s = append(s, 1000*hop.seconds())
		}
	}
	return s
}

func describeHops(s samples) string {
	if len(s) == 0 {
		return "none"
	}
	sorted := slices.Sorted(slices.Values(s))
	return fmt.Sprintf("%d: median %s ms, 99th percentile %s, longest %s",
		len(s), number(s.median()), number(sorted[len(s)*99/100]), number(slices.Max(s)))
}
