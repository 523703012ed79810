package main

import (
	"context"
	"os/exec"
	"strconv"

	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/internal/firstrelease"
)

// printing measures what it costs to store logs, which the first release left on the worker.
func (r *runner) printing(ctx context.Context) error {
	printsALine, err := exec.LookPath("uname")
	if err != nil {
		return err
	}
	first, err := firstrelease.PlainBinary(ctx)
	if err != nil {
		return err
	}
	var rates [2]samples
	for round := range r.rounds {
		for turn := range 2 {
			// Each goes first in every other round.
			release := (round + turn) % 2
			if err := r.withRelease(ctx, []string{r.titan, first}[release], slots, func(c *titan.Cluster) (err error) {
				var figures map[string]float64
				for _, jobs := range []int{r.size(1000), r.size(10_000)} {
					if figures, err = c.Bench(ctx, "jobs", "--jobs", strconv.Itoa(jobs), "--program", printsALine); err != nil {
						return err
					}
				}
				rates[release] = append(rates[release], figures["jobs_per_second"])
				return nil
			}); err != nil {
				return err
			}
		}
	}
	t := newTable("median (range)", "jobs/s", "Titan's median divided by it")
	t.row("Titan", rates[0], "")
	t.row("Titan "+firstrelease.Commit, rates[1], rates[0].median()/rates[1].median())
	return t.Flush()
}
