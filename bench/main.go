// Bench measures Titan beside the limits of the machine and beside its peers.
// It starts every server that it needs, on loopback and in temporary folders.
// See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/titan/titan/bench/isolate"
	"github.com/titan/titan/bench/limit"
	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/internal/firstrelease"
)

const (
	// slots is how many jobs run at once, on every system.
	slots = 16
	// roundTimeout bounds a round of a scenario, beyond the time it is meant to take.
	roundTimeout = 5 * time.Minute
	// fillTimeout is for the scenarios that first run millions of jobs.
	fillTimeout = time.Hour
	mebibyte    = 1 << 20
)

// runner holds the settings of one invocation.
type runner struct {
	titan, program      string
	temporal, nomad     string
	delays              isolate.Delays
	baseline            string
	jobs, waiting       int
	artifacts, soakRate int
	fleets              []int
	systems             []string
	graphs              []string
	rounds              int
	idleFor, soakFor    time.Duration
	tiny                bool
	// elections counts those that the scenario in hand did not cause.
	elections int
}

type scenario struct {
	name, about string
	run         func(*runner, context.Context) error
}

var scenarios = []scenario{
	{"compare", "independent jobs, a chain and latency, on Titan, its first release, the limits and the peers", (*runner).compare},
	{"artifact", "1 GiB from one worker to another, against a hash and synced copies", (*runner).largeArtifact},
	{"files", "10,000 files of 1 KiB from one worker to another, against tar", (*runner).smallArtifacts},
	{"logs", "jobs that each print a line, beside the baseline", (*runner).printing},
	{"graphs", "recorded graphs (-graph) against a schedule with no overhead", (*runner).replayGraphs},
	{"dataflow", "the same on three workers, with files passed along the edges", (*runner).dataflow},
	{"simulated", "no-op jobs (-jobs) on 8 simulated workers beside the baseline, and on large fleets (-fleets)", (*runner).simulated},
	{"sharing", "the shares of tenants weighted 3 and 1, and the CPUs that a mixed load keeps allotted", (*runner).sharing},
	{"admit", "admitting, cancelling and retrying 100,000 jobs, and others' writes meanwhile, beside the baseline", (*runner).admit},
	{"failover", "from a killed leader to the next write and job, with and without 300,000 ended jobs, beside the baseline", (*runner).failover},
	{"million", "memory beside the baseline, throughput and snapshots, with many waiting jobs (-waiting)", (*runner).million},
	{"idle", "memory and CPU of an idle server (-idle), beside the baseline", (*runner).idle},
	{"schedules", "10,000 schedules, idle and then due in one second", (*runner).schedules},
	{"links", "the commits and time of a hop to a job, to one with an if, and through a child workflow", (*runner).links},
	{"events", "idle CPU with 100,000 jobs that wait for events, and one event among them and among 100 (-idle)", (*runner).events},
	{"history", "lists, searches, memory, disk and restarts with 1,000,000 and 10,000,000 archived jobs", (*runner).history},
	{"archiving", "the job rate while runs are archived, against that while they are not", (*runner).archiving},
	{"stubs", "the memory of 1,000,000 archived runs of one job", (*runner).stubs},
	{"stored", "the memory and the restarts of servers that keep many artifacts (-artifacts)", (*runner).stored},
	{"soak", "whether memory, disk, goroutines and open files level off, with artifacts, logs and archiving (-soak, -rate)", (*runner).soak},
	{"flood", "the same at full load, beside large runs of no-op jobs, and whether the leader holds (-soak, -jobs)", (*runner).flood},
}

func main() {
	limit.NodeMain()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if errors.Is(err, isolate.ErrFailed) {
		os.Exit(1) // it has said why
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	r := new(runner)
	r.parseFlags()
	chosen, err := choose(flag.Args())
	if err != nil {
		return err
	}
	if r.rounds < 1 || r.idleFor <= 0 || r.soakFor <= 0 || min(r.jobs, r.waiting, r.artifacts) < 1 {
		return errors.New("-rounds, -idle, -soak, -jobs, -waiting and -artifacts must be positive")
	}
	if r.soakRate < 1 || r.soakRate > maxSoakRate {
		return fmt.Errorf("-rate takes from 1 to %d", maxSoakRate)
	}
	if min(r.delays.Packet, r.delays.Sync) < 0 || max(r.delays.Packet, r.delays.Sync) > maxDelay {
		return fmt.Errorf("-delay and -sync take from 0 to %s", maxDelay)
	}
	if r.titan, err = exec.LookPath(r.titan); err != nil {
		return err
	}
	if r.program, err = exec.LookPath("true"); err != nil {
		return err
	}
	if done, err := r.rerunIsolated(ctx, chosen); done {
		return err
	}
	fmt.Printf("%s/%s, %d CPUs, %s, data in %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), os.TempDir())
	if r.tiny {
		fmt.Println("-tiny checks that the scenarios work; its figures mean nothing")
	}
	if err := r.printMachine(); err != nil {
		return err
	}
	return r.runScenarios(ctx, chosen)
}

func (r *runner) runScenarios(ctx context.Context, chosen []scenario) error {
	var failed []string
	for _, s := range chosen {
		fmt.Printf("\n== %s: %s\n", s.name, s.about)
		start := time.Now()
		r.elections = 0
		timeout := time.Duration(r.rounds)*(roundTimeout+3*r.idleFor) + r.soakFor
		if s.name == "history" || s.name == "stubs" || s.name == "million" || s.name == "stored" {
			timeout += fillTimeout
		}
		limited, cancel := context.WithTimeout(ctx, timeout)
		err := s.run(r, limited)
		cancel()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			fmt.Printf("failed: %v\n", err)
			failed = append(failed, s.name)
		default:
			fmt.Printf("unasked elections: %d; the scenario took %.0f s\n", r.elections, time.Since(start).Seconds())
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

func (r *runner) parseFlags() {
	flag.StringVar(&r.titan, "titan", "titan", "the titan `program`")
	flag.StringVar(&r.temporal, "temporal", "temporal", "the Temporal CLI's `program`")
	flag.StringVar(&r.nomad, "nomad", "nomad", "Nomad's `program`")
	flag.DurationVar(&r.delays.Packet, "delay", 0, "add this to every packet, each way, for every system; needs Linux and root")
	flag.DurationVar(&r.delays.Sync, "sync", 0, "add this to every sync of a file, for every system; needs Linux and root")
	flag.StringVar(&r.baseline, "baseline", firstrelease.Commit, "another titan `program` to measure in the first release's place, or "+noBaseline)
	flag.IntVar(&r.jobs, "jobs", 100_000, "how many no-op jobs a run of simulated or flood has")
	flag.IntVar(&r.waiting, "waiting", 1_000_000, "how many waiting jobs million holds")
	flag.IntVar(&r.artifacts, "artifacts", 20_000, "how many artifacts stored keeps")
	flag.IntVar(&r.soakRate, "rate", 100, "the most jobs that the soak starts in a second")
	r.fleets = []int{1000, 10_000}
	flag.Func("fleets", "the `sizes` of simulated's large fleets, or none if empty (default 1000,10000)", r.setFleets)
	flag.IntVar(&r.rounds, "rounds", 3, "how often each figure is measured, in the scenarios that have rounds")
	flag.DurationVar(&r.idleFor, "idle", 10*time.Second, "how long an idle cluster is watched")
	flag.DurationVar(&r.soakFor, "soak", time.Minute, "how long soak and flood last")
	flag.BoolVar(&r.tiny, "tiny", false, "use a hundredth of every size, to check that the scenarios work")
	systems := flag.String("systems", "titan,"+firstrelease.Commit+",limit,river,temporal,nomad", "what compare measures")
	flag.Func("graph", "a graph to replay, as `FILE[:SCALE]`; may be repeated", func(graph string) error {
		r.graphs = append(r.graphs, graph)
		return nil
	})
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: bench [flags] [all | SCENARIO...]\n\nScenarios, of which the first is the default:\n")
		for _, s := range scenarios {
			fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
		}
		fmt.Fprint(os.Stderr, "\nFlags:\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	r.systems = strings.Split(*systems, ",")
}

func (r *runner) setFleets(list string) error {
	r.fleets = nil
	for text := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }) {
		workers, err := strconv.Atoi(text)
		if err != nil || workers <= fewWorkers {
			return fmt.Errorf("%q is not a number of workers above %d", text, fewWorkers)
		}
		r.fleets = append(r.fleets, workers)
	}
	return nil
}

func choose(names []string) ([]scenario, error) {
	switch {
	case len(names) == 0:
		return scenarios[:1], nil
	case slices.Equal(names, []string{"all"}):
		return scenarios, nil
	}
	var chosen []scenario
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q: flags come first, and -h lists both", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

func (r *runner) size(n int) int {
	if r.tiny {
		return max(n/100, 2)
	}
	return n
}

// withCluster gives use a new cluster, and counts the elections meanwhile.
func (r *runner) withCluster(ctx context.Context, slots int, use func(*titan.Cluster) error, flags ...string) error {
	return r.withRelease(ctx, r.titan, slots, use, flags...)
}

func (r *runner) withRelease(ctx context.Context, binary string, slots int, use func(*titan.Cluster) error, flags ...string) error {
	c, err := titan.Start(ctx, binary, slots, flags...)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := use(c); err != nil {
		return err
	}
	elections, err := c.Elections(ctx)
	r.elections += elections
	return err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
