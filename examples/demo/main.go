// Command demo shows a run, a file and a log outliving their machines. It starts
// three servers and two workers on free loopback ports, and submits demo.yaml. Once the
// first worker has written a file, it kills that worker and the leader.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/titan/titan/rpc/client"
)

const runID = "demo"

func main() {
	binary := flag.String("titan", "bin/titan", "path of the titan binary")
	workflow := flag.String("workflow", "examples/demo/demo.yaml", "path of demo.yaml")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := demo(ctx, *binary, *workflow)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo(ctx context.Context, binary, workflow string) error {
	say("Starting three servers and two workers")
	c := &cluster{binary: binary}
	defer c.stop()
	if err := c.start(ctx); err != nil {
		return err
	}
	if err := c.show(ctx, "cluster", "status"); err != nil {
		return err
	}

	say("A job on w1 writes a file")
	if err := c.show(ctx, "job", "submit", workflow, "--id", runID, "--quiet"); err != nil {
		return err
	}
	leader, err := c.awaitStored(ctx, runID, "find")
	if err != nil {
		return err
	}
	if err := c.show(ctx, "artifact", "list", runID); err != nil {
		return err
	}

	say("kill -9 of w1 and of the leader, %s, whose folders are then removed", leader)
	if err := errors.Join(c.destroy("w1"), c.destroy(leader)); err != nil {
		return err
	}

	say("A job on w2 reads the file, and the log of the job on w1 is still there")
	for _, command := range []string{"job approve demo/go-on", "run wait demo", "job logs demo/count", "job logs demo/find", "cluster status"} {
		if err := c.show(ctx, strings.Fields(command)...); err != nil {
			return err
		}
	}
	if err := check(ctx, c.client); err != nil {
		return err
	}
	say("Each command ran once, the count is right, and both logs are whole. Cleaning up")
	return nil
}

func check(ctx context.Context, c *client.Client) error {
	for job, want := range map[string]string{
		"find":  "w1 wrote the primes below 100000 to primes.txt\n",
		"count": "w2 read 9592 primes, and the last is 99991\n",
	} {
		log, err := c.Log(ctx, runID, job, client.LogQuery{})
		if err != nil {
			return err
		}
		if log.Attempt != 1 || string(log.Data) != want || log.Partial {
			return fmt.Errorf("attempt %d of %s has the log %q (partial: %t), and the first should have %q", log.Attempt, job, log.Data, log.Partial, want)
		}
	}
	return nil
}

func say(format string, args ...any) {
	fmt.Printf("\n== "+format+"\n", args...)
}
