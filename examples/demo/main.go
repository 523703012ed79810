// Command demo shows a run outliving its leader. It starts three servers and
// two workers on free loopback ports, submits examples/primes.yaml, kills the
// leader a third of the way through, and checks the result.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

const runID = "demo"

func main() {
	binary := flag.String("titan", "bin/titan", "path of the titan binary")
	workflow := flag.String("workflow", "examples/primes.yaml", "path of primes.yaml")
	limit := flag.Int("limit", 2_000_000, "count the primes below this number")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := demo(ctx, *binary, *workflow, *limit)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo(ctx context.Context, binary, workflow string, limit int) error {
	say("Starting three servers and two workers")
	c := &cluster{binary: binary}
	defer c.stop()
	if err := c.start(ctx); err != nil {
		return err
	}
	if err := c.show(ctx, "cluster", "status").Run(); err != nil {
		return err
	}

	say("Counting the primes below %d", limit)
	if err := c.show(ctx, "job", "submit", workflow, "--id", runID, "--param", "LIMIT="+strconv.Itoa(limit), "--quiet").Run(); err != nil {
		return err
	}
	wait := c.show(ctx, "run", "wait", runID)
	if err := wait.Start(); err != nil {
		return err
	}
	killed, err := killLeaderMidway(ctx, c)
	if err := errors.Join(err, wait.Wait()); err != nil {
		return err
	}

	say("The run ended without %s", killed)
	for _, args := range [][]string{{"job", "logs", runID + "/report"}, {"cluster", "status"}} {
		if err := c.show(ctx, args...).Run(); err != nil {
			return err
		}
	}
	return check(ctx, c.client, limit)
}

func killLeaderMidway(ctx context.Context, c *cluster) (string, error) {
	const third = 6
	var run spec.RunStatus
	for run.Counts[spec.JobCompleted] < third && !run.State.Ended() {
		var err error
		if run, err = c.client.WaitChange(ctx, runID, run.Revision); err != nil {
			return "", err
		}
	}
	if run.State.Ended() {
		return "", errors.New("the run ended before the leader could be killed: give a higher -limit")
	}
	status, err := c.client.Cluster(ctx)
	if err != nil {
		return "", err
	}
	leader := c.nodes[status.Leader]
	if leader == nil {
		return "", errors.New("the cluster has no leader to kill")
	}
	if err := leader.Process.Kill(); err != nil {
		return "", err
	}
	say("kill -9 of the leader, %s, with %d jobs completed and %d running", status.Leader, run.Counts[spec.JobCompleted], run.Counts[spec.JobRunning])
	return status.Leader, nil
}

// check holds the run's answer against a sieve, and its attempts against one each.
func check(ctx context.Context, c *client.Client, limit int) error {
	run, err := c.RunWithJobs(ctx, runID)
	if err != nil {
		return err
	}
	total, ran := "", 0
	for _, job := range run.Jobs {
		if len(job.Attempts) > 1 {
			return fmt.Errorf("job %s had %d attempts", job.ID, len(job.Attempts))
		}
		if ran += len(job.Attempts); job.ID == "add" {
			total = job.Outputs["total"]
		}
	}
	if want := strconv.Itoa(sieve(limit)); total != want {
		return fmt.Errorf("the run counted %q primes, and a sieve %s", total, want)
	}
	say("Each of the %d commands ran once, and a sieve agrees on %s. Cleaning up", ran, total)
	return nil
}

func sieve(limit int) (primes int) {
	composite := make([]bool, limit)
	for n := 2; n < limit; n++ {
		if !composite[n] {
			primes++
			for multiple := 2 * n; multiple < limit; multiple += n {
				composite[multiple] = true
			}
		}
	}
	return primes
}

func say(format string, args ...any) {
	fmt.Printf("\n== "+format+"\n", args...)
}
