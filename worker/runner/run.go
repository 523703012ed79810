package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker/driver"
	"github.com/titan/titan/worker/workspace"
)

// Attempt is an assignment that has been given its place on a worker.
type Attempt struct {
	*execution.Spec
	Slot    int
	Cluster string
	// Servers holds the URLs of the API, separated by commas.
	Servers string
	// Started, if set, is told that the attempt's program runs.
	Started func()
	// Ready reports that a service has passed its first probe.
	Ready func()
	// Fetch gets shipped files from the leader.
	Fetch workspace.Fetch

	// The rest is set for an attempt that moves stored files.
	Store blob.GetPutter
	// Transfer stops the clock of its timeout, and shows what it is doing as its job's
	// reason. An empty text ends both.
	Transfer func(doing string)
	// Storing says that its processes are gone, and returns the context in which to store
	// its artifacts. That outlasts a timeout, but not a cancel or a drain.
	Storing func() context.Context
}

// Run returns once all the attempt's processes are gone. If ctx cuts it short,
// the outcome is cancelled.
func (r *Runner) Run(ctx context.Context, a Attempt) wire.Result {
	name := wire.LogName{Fence: a.Fence, Workspace: a.Workspace, Job: a.Job, Tenant: a.Tenant, Run: a.Run}
	log := r.Logs.Begin(name, secretValues(a.Secrets))
	result := r.run(ctx, &a, log)
	tail, err := log.Close()
	result.Printed = new(log.Printed())
	if err != nil {
		if result.Outcome == spec.OutcomeCompleted {
			result.Outcome, result.Error = spec.OutcomeFailed, err.Error()
		}
		// This attempt has run and must fail, but the next need not.
		if trouble := r.CheckHealth(true); trouble != nil {
			r.config.Unhealthy(trouble)
		}
	}
	if result.Outcome != spec.OutcomeCompleted {
		result.Tail = tail
	}
	return result
}

// fault is a reason of the worker's own to end an attempt.
type fault struct{ error }

// guardedOutput ends an attempt whose output cannot be kept.
type guardedOutput struct {
	log   io.Writer
	abort context.CancelCauseFunc
}

func (g guardedOutput) Write(data []byte) (int, error) {
	n, err := g.log.Write(data)
	if err != nil {
		g.abort(fault{err})
	}
	return n, err
}

func (r *Runner) run(ctx context.Context, a *Attempt, log io.Writer) wire.Result {
	if trouble := r.CheckHealth(false); trouble != nil {
		return r.handBack(trouble)
	}
	defer r.removeInputs(a)
	if a.OwnWorkspace {
		a.Spec = new(*a.Spec)
		a.Workspace = ownWorkspaces | a.Fence
		defer r.Workspaces.Remove(a.Workspace)
	}
	task, err := r.prepare(ctx, a)
	if damaged(err) && r.restoreFolders() == nil {
		task, err = r.prepare(ctx, a)
	}
	if ctx.Err() != nil {
		return cancelledBeforeStart()
	}
	if err != nil {
		return r.setupFailed(a, err)
	}
	if len(a.Inputs) > 0 {
		inputs, err := r.fetchInputs(ctx, a)
		if ctx.Err() != nil {
			return cancelledBeforeStart()
		}
		if err != nil {
			return notStarted(err)
		}
		task.Variables = append(task.Variables, inputs...)
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	task.Output = guardedOutput{log, abort}
	var service *prober
	if a.Port != 0 {
		if service = r.newProber(a); service.taken(ctx) {
			return notStarted(fmt.Errorf("port %d is in use by another process on worker %s", a.Port, r.config.Name))
		}
	}
	handle, err := r.driver.Start(ctx, task)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return cancelledBeforeStart()
	case driver.OutOfResources(err):
		return r.setupFailed(a, fmt.Errorf("start a process: %w", err))
	default:
		return notStarted(err)
	}
	if a.Started != nil {
		a.Started()
	}
	var probing sync.WaitGroup
	if service != nil {
		probing.Go(func() {
			if err := service.watch(ctx, a.Ready); err != nil {
				abort(fault{err})
			}
		})
	}
	exit := waitOrKill(ctx, handle)
	abort(nil)
	probing.Wait()

	result := wire.Result{Outcome: spec.OutcomeFailed, ExitCode: exit.Code, Signal: exit.Signal}
	result.Outputs, err = r.takeOutputs(a.Slot)
	var own fault
	switch {
	case errors.As(context.Cause(ctx), &own):
		err = own
	case exit.Killed:
		result.Outcome, err = spec.OutcomeCancelled, nil
		if service != nil {
			err = service.unready
		}
	case exit.Code != 0:
		err = nil // whatever is wrong with the outputs follows from the failure
	case service != nil:
		err = errors.New("the service exited; its command must stay in the foreground")
	case err == nil:
		result.Outcome = spec.OutcomeCompleted
	}
	if exit.Killed {
		result.ExitCode, result.Signal = -1, cmp.Or(exit.Signal, "SIGTERM")
	}
	if err != nil {
		result.Error = err.Error()
	}
	if len(a.Artifacts) > 0 {
		r.keepArtifacts(a, task.WorkspaceDir, log, &result)
	}
	return result
}

func (r *Runner) prepare(ctx context.Context, a *Attempt) (*driver.Task, error) {
	if len(a.Argv) == 0 {
		return nil, errors.New("the job has no command")
	}
	dir, err := r.prepareWorkspace(ctx, a)
	if err != nil {
		return nil, err
	}
	inputs, err := r.prepareFiles(a)
	if err != nil {
		return nil, err
	}
	return &driver.Task{Spec: a.Spec, Slot: a.Slot, WorkspaceDir: dir, Variables: r.variablesOf(a, inputs)}, nil
}

// waitOrKill waits for an attempt, and kills it if ctx ends first. It costs no
// goroutine unless that happens.
func waitOrKill(ctx context.Context, handle driver.Handle) driver.Exit {
	defer context.AfterFunc(ctx, handle.Kill)()
	return handle.Wait()
}

func cancelledBeforeStart() wire.Result {
	return wire.Result{Outcome: spec.OutcomeCancelled, ExitCode: -1, Unstarted: true}
}

func notStarted(err error) wire.Result {
	return wire.Result{Outcome: spec.OutcomeFailed, ExitCode: -1, Error: err.Error()}
}
