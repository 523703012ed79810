package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/bench/titan"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker"
)

// This file fills a cluster with runs of named workflows, as a team would over months.

const (
	pipelineJobs = 100
	// runsAtOnce keeps every slot of the simulated workers busy.
	runsAtOnce = 64
	// One run in failEvery has a job that fails, if the workers are simulated.
	failEvery = 50
)

var pipelineNames = []string{"ingest-orders", "ingest-clicks", "nightly-report", "train-model", "deploy-web"}

// pipeline returns layers of ten jobs, each the child of two in the layer before.
func (r *runner) pipeline(name string, jobs int) *spec.Workflow {
	w := &spec.Workflow{Name: name, Params: map[string]*string{"SHARD": nil, "FAIL": new("")}}
	id := func(i int) string { return fmt.Sprintf("stage%d-part%d", i/10, i%10) }
	for i := range jobs {
		j := spec.Job{ID: id(i), Command: spec.Command{Argv: []string{r.program, "--input", "data/" + name + "/" + id(i) + ".parquet"}}}
		if i >= 10 {
			j.DependsOn = []string{id(i - 10), id(i/10*10 - 10 + (i+1)%10)}
		}
		w.Jobs = append(w.Jobs, j)
	}
	return w
}

// runPipelines runs so many, of so many jobs each, to their ends, and returns their ids.
func (r *runner) runPipelines(ctx context.Context, c *titan.Cluster, runs, jobs int) ([]string, error) {
	for _, name := range pipelineNames {
		if _, err := c.Client.ApplyWorkflow(ctx, name, spec.Submission{Workflow: r.pipeline(name, jobs)}); err != nil {
			return nil, err
		}
	}
	ids := make([]string, runs)
	var next atomic.Int64
	submitters, ctx := errgroup.WithContext(ctx)
	for range runsAtOnce {
		submitters.Go(func() error {
			for i := int(next.Add(1)) - 1; i < runs; i = int(next.Add(1)) - 1 {
				start := spec.Start{
					ID: client.NewRunID(), Workflow: pipelineNames[i%len(pipelineNames)], Params: map[string]string{"SHARD": fmt.Sprint(i % 64)},
					Labels: map[string]string{"team": fmt.Sprint("team", i%7), "build": fmt.Sprint(i)},
				}
				if i%failEvery == 0 {
					start.Params["FAIL"] = "yes"
				}
				ids[i] = start.ID
				if err := c.StartByID(ctx, start); err != nil {
					return err
				}
				if _, err := c.Client.WaitRun(ctx, start.ID); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return ids, submitters.Wait()
}

// simulateWorkers runs workers that start no process, until stop is called.
func simulateWorkers(ctx context.Context, c *titan.Cluster) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for i := range fewWorkers {
		running.Go(func() {
			// One that stops early leaves runs open, and the scenario then times out.
			_ = worker.Run(ctx, worker.Config{
				Name: fmt.Sprint("simulated-", i), Slots: fewWorkersSlots, Release: "simulated", Executor: simulateAttempt,
				Servers: func() (_, _ []string) { return c.SessionAddresses(), nil },
				Dial: func(ctx context.Context, address string) (net.Conn, error) {
					return new(net.Dialer).DialContext(ctx, "tcp", address)
				},
			})
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func simulateAttempt(_ context.Context, a worker.Attempt) wire.Result {
	if a.Job == "stage7-part0" && slices.Contains(a.Env, "FAIL=yes") {
		return wire.Result{Outcome: spec.OutcomeFailed, ExitCode: 1}
	}
	return wire.Result{Outcome: spec.OutcomeCompleted}
}
