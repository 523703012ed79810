package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// logText is the JSON result of a logs command.
type logText struct {
	Output string `json:"output"`
}

func (s *shell) logs(use, short, example string) *cobra.Command {
	var o client.LogOptions
	cmd := s.command(use, short, example, func(ctx context.Context, c *client.Client, args []string) error {
		run, job, err := splitJob(args[0])
		if err != nil {
			return err
		}
		if !s.json {
			return s.copyLogs(ctx, c, s.stdout, run, job, o)
		}
		var text strings.Builder
		if err := s.copyLogs(ctx, c, &text, run, job, o); err != nil {
			return err
		}
		return s.printJSON(logText{text.String()})
	})
	cmd.Flags().BoolVarP(&o.Follow, "follow", "f", false, "go on printing until the end, through retries and failover")
	countVar(cmd.Flags(), &o.Attempt, "attempt", "print attempt `N` (default the latest)")
	countVar(cmd.Flags(), &o.Tail, "tail", "start `N` lines before the end (default all)")
	return cmd
}

func (s *shell) copyLogs(ctx context.Context, c *client.Client, w io.Writer, run, job string, o client.LogOptions) error {
	if job == "" {
		status, err := c.RunWithJobs(ctx, run)
		switch {
		case err != nil:
			return err
		case len(status.Jobs) == 1 && !o.Follow, len(status.Jobs) == 1 && o.Attempt > 0:
			job = status.Jobs[0].ID
		case o.Attempt > 0:
			return usagef("--attempt needs one job: name it as %s/JOB", run)
		case o.Follow:
			_, err := watcher{c: c, id: run, output: s.newRunOutput(c, w, o.Tail)}.watch(ctx)
			return err
		default:
			return s.newRunOutput(c, w, o.Tail).copyAll(ctx, status.Jobs)
		}
	}
	if o.Follow && o.Attempt == 0 {
		// Only its start tells whether a job fans out.
		status, err := watchJob(ctx, c, run, job, func(j spec.JobStatus) (bool, error) { return len(j.Attempts)+len(j.Items) > 0, nil })
		if err != nil {
			return err
		}
		if len(status.Items) > 0 {
			return s.newRunOutput(c, w, o.Tail).followItems(ctx, run, job)
		}
	}
	attempts := 0
	o.OnAttempt = func(number int) {
		if attempts++; attempts > 1 {
			s.screen.Notef("titan: attempt %d", number)
		}
	}
	o.OnPartial = func(number int) { notePartial(s.screen, job, number) }
	if err := c.CopyLog(ctx, w, run, job, o); err != nil || attempts > 0 {
		return blameWorker(ctx, c, run, err)
	}
	status, err := c.Job(ctx, run, job)
	if err != nil {
		return err
	}
	if len(status.Items) == 0 {
		s.screen.Notef("Job %s/%s has no output: it is %s and has had no attempt.", run, job, status.State)
		return nil
	}
	items, err := itemsOf(ctx, c, run, job)
	if err != nil {
		return err
	}
	return s.newRunOutput(c, w, o.Tail).copyAll(ctx, items)
}

func notePartial(screen *display.Screen, job string, attempt int) {
	screen.Notef("titan: the log of attempt %d of %s is gone from its worker; the servers keep only the end of a failed or lost one", attempt, job)
}

// blameWorker keeps a log that cannot be had from passing for a cluster that
// cannot be reached. The API answers both alike.
func blameWorker(ctx context.Context, c *client.Client, run string, err error) error {
	if cause, ok := errors.AsType[*spec.Error](err); ok && cause.Code == spec.CodeUnavailable {
		if _, unreachable := c.Run(ctx, run); unreachable == nil {
			return cause
		}
	}
	return err
}
