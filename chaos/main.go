// Command chaos runs a real Titan cluster under faults and checks its
// guarantees. It exits with 1 on a violation and 2 if it could not run.
// docs/testing.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/titan/titan/chaos/nemesis"
	"github.com/titan/titan/chaos/workload"
)

const maxSeeds = 100_000

var errViolation = errors.New("a checker found a violation")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:])
	stop()
	switch {
	case errors.Is(err, errViolation):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(2)
	}
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) > 0 {
		switch args[0] {
		case workload.ServeArgument:
			signal.Reset()
			return workload.Serve()
		case trialArgument:
			return runTrial(ctx, os.Stdin)
		}
	}
	c, recheck, err := parse(args)
	if err != nil {
		return err
	}
	if recheck != "" {
		return checkAgain(recheck)
	}
	return c.run(ctx)
}

func parse(args []string) (c campaign, recheck string, err error) {
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	seeds := flags.String("seed", "", "a seed, or a range such as 1-20 (default: a random one)")
	servers := flags.String("servers", "3", "3, 5, or 3,5 for three with odd seeds and five with even ones")
	releases := flags.String("releases", "this", "this, mixed for the first release beside this one, or mixed,this for mixed with odd seeds")
	faults := flags.String("faults", "", "only these faults, with commas between, or none: "+strings.Join(nemesis.Names(), ", "))
	flags.DurationVar(&c.duration, "duration", time.Minute, "how long each run injects faults")
	flags.DurationVar(&c.settleTimeout, "settle-timeout", 3*time.Minute, "how long a healed cluster may take to finish its work")
	flags.DurationVar(&c.election, "election-timeout", 250*time.Millisecond, "the servers' election timeout, by which most faults are timed")
	flags.IntVar(&c.parallel, "parallel", 1, "how many seeds run at once")
	flags.StringVar(&c.out, "out", "chaos-report", "the folder for reports")
	flags.StringVar(&c.binary, "binary", "", "a titan built with -tags chaos (default: build one)")
	flags.StringVar(&c.network, "network", "auto", "namespaces, loopback, or auto for namespaces where they can be had")
	flags.StringVar(&recheck, "check", "", "run nothing, and check the history in this report folder again")
	_ = flags.Parse(args) // it exits on an error
	if *faults != "" {
		c.faults = strings.Split(*faults, ",")
	}
	c.servers = map[string][2]int{"3": {3, 3}, "5": {5, 5}, "3,5": {5, 3}}[*servers]
	var known bool
	c.mixed, known = map[string][2]bool{"this": {}, "mixed": {true, true}, "mixed,this": {false, true}}[*releases]
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case c.servers[0] == 0:
		err = fmt.Errorf("-servers is %q, and must be 3, 5 or 3,5", *servers)
	case !known:
		err = fmt.Errorf("-releases is %q, and must be this, mixed or mixed,this", *releases)
	case c.duration <= 0 || c.settleTimeout <= 0 || c.election <= 0 || c.parallel < 1:
		err = errors.New("-duration, -settle-timeout, -election-timeout and -parallel must be positive")
	case c.network != "auto" && c.network != "namespaces" && c.network != "loopback":
		err = fmt.Errorf("-network is %q, and must be auto, namespaces or loopback", c.network)
	default:
		c.seeds, err = parseSeeds(*seeds)
	}
	return c, recheck, err
}

func parseSeeds(text string) ([]uint64, error) {
	if text == "" {
		return []uint64{rand.Uint64N(1_000_000)}, nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.ParseUint(from, 10, 63)
	last, errLast := strconv.ParseUint(to, 10, 63)
	if errFirst != nil || errLast != nil || last < first || last-first >= maxSeeds {
		return nil, fmt.Errorf("-seed is %q, and must be a number or a rising range of at most %d, such as 1-20", text, maxSeeds)
	}
	var seeds []uint64
	for seed := first; seed <= last; seed++ {
		seeds = append(seeds, seed)
	}
	return seeds, nil
}
