package main

import (
	"context"
	"fmt"
	"time"

	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/spec"
)

const (
	kills = 9
	// electionTimeout is the default of titan server, given here so that the
	// ratio cannot drift from it.
	electionTimeout = 250 * time.Millisecond
)

func write(ctx context.Context, c *titan.Cluster) error {
	_, err := c.Client.PutValue(ctx, "bench", spec.ValueWrite{Value: "1"})
	return err
}

// failover times what a user of the SDK sees, its retries included.
func (r *runner) failover(ctx context.Context) error {
	c, err := titan.Start(ctx, r.titan, 0, "--election-timeout", electionTimeout.String())
	if err != nil {
		return err
	}
	defer c.Close()
	var outages samples
	for range r.size(kills) {
		leader, err := c.Leader(ctx)
		if err != nil {
			return err
		}
		if err := write(ctx, c); err != nil {
			return err
		}
		start := time.Now()
		c.Kill(leader)
		if err := write(ctx, c); err != nil {
			return err
		}
		outages = append(outages, milliseconds(time.Since(start)))
		if err := c.Restart(ctx, leader); err != nil {
			return err
		}
	}
	fmt.Printf("%d kills: %s ms, which is %s times the election timeout\n", len(outages), outages, number(outages.median()/milliseconds(electionTimeout)))
	// A split vote shows as a term beyond the one that each kill calls for.
	terms, err := c.Elections(ctx)
	r.elections = terms - len(outages)
	return err
}
