// Package temporal runs the benchmark's jobs on Temporal's development server,
// with its state in a file.
package temporal

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	retry "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/bench/child"
)

const (
	queue        = "bench"
	activityName = "program"
	// groupSize activities share a workflow. One workflow for each would cost
	// more, and so would the long history of one for all.
	groupSize = 100
)

// settings turn on eager execution, lift the rate limits, and keep the server
// from asking for newer versions.
var settings = []string{
	"system.enableActivityEagerExecution=true", "system.enableEagerWorkflowStart=true",
	"frontend.rps=1000000", "frontend.namespaceRPS=1000000", "history.rps=1000000", "matching.rps=1000000",
	"frontend.persistenceMaxQPS=1000000", "history.persistenceMaxQPS=1000000", "matching.persistenceMaxQPS=1000000",
	"matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1",
	"history.transferProcessorMaxPollRPS=1000000",
	"frontend.enableServerVersionCheck=false",
}

// Driver is a Temporal server with a client and a worker.
type Driver struct {
	dir    string
	server *child.Process
	client client.Client
	worker worker.Worker
}

// Start starts the server from the temporal program cli, and a worker with so
// many slots.
func Start(ctx context.Context, cli, program string, slots int) (*Driver, error) {
	path, err := exec.LookPath(cli)
	if err != nil {
		return nil, fmt.Errorf("the Temporal CLI is %w: put temporal on the PATH, or name it with -temporal", child.ErrNotInstalled)
	}
	d := new(Driver)
	if err = d.startServer(ctx, path); err == nil {
		// A poller reserves a slot, and an eager activity needs a free one.
		d.worker = worker.New(d.client, queue, worker.Options{
			MaxConcurrentActivityExecutionSize: slots, MaxConcurrentActivityTaskPollers: slots / 2, MaxConcurrentWorkflowTaskPollers: 8,
		})
		d.worker.RegisterWorkflow(group)
		d.worker.RegisterActivityWithOptions(func() error { return exec.Command(program).Run() }, activity.RegisterOptions{Name: activityName})
		err = d.worker.Start()
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Driver) startServer(ctx context.Context, path string) error {
	port, err := child.FreePorts(1)
	if err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "bench-temporal-"); err != nil {
		return err
	}
	cmd := exec.Command(path, "server", "start-dev", "--headless", "--log-level", "error", "--ip", "127.0.0.1", "--port", strconv.Itoa(port),
		"--db-filename", filepath.Join(d.dir, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL")
	for _, setting := range settings {
		cmd.Args = append(cmd.Args, "--dynamic-config-value", setting)
	}
	cmd.Env = append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
	if d.server, err = child.Start(cmd, filepath.Join(d.dir, "log")); err != nil {
		return err
	}
	options := client.Options{HostPort: child.Address(port), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}
	return d.server.Await(ctx, func(ctx context.Context) (err error) {
		d.client, err = client.DialContext(ctx, options)
		return err
	})
}

// group is the workflow: n activities, all at once or one after another.
func group(ctx workflow.Context, n int, chained bool) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Minute, RetryPolicy: &retry.RetryPolicy{MaximumAttempts: 1},
	})
	futures := make([]workflow.Future, n)
	for i := range futures {
		futures[i] = workflow.ExecuteActivity(ctx, activityName)
		if chained {
			if err := futures[i].Get(ctx, nil); err != nil {
				return err
			}
		}
	}
	for _, future := range futures {
		if err := future.Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

// Run returns the time from submitting n jobs, independent or as a chain, until
// their workflows have completed.
func (d *Driver) Run(ctx context.Context, n int, chained bool) (time.Duration, error) {
	workflows, ctx := errgroup.WithContext(ctx)
	if chained {
		workflows.SetLimit(1)
	}
	start := time.Now()
	for left := n; left > 0; left -= groupSize {
		workflows.Go(func() error {
			options := client.StartWorkflowOptions{TaskQueue: queue, EnableEagerStart: true}
			run, err := d.client.ExecuteWorkflow(ctx, options, group, min(left, groupSize), chained)
			if err != nil {
				return err
			}
			return run.Get(ctx, nil)
		})
	}
	err := workflows.Wait()
	return time.Since(start), err
}

// Close stops the worker and the server, and removes the data.
func (d *Driver) Close() {
	if d.worker != nil {
		d.worker.Stop()
	}
	if d.client != nil {
		d.client.Close()
	}
	d.server.Stop(os.Kill)
	_ = os.RemoveAll(d.dir)
}
