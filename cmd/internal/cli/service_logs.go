package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) serviceLogs() *cobra.Command {
	var o client.LogOptions
	var replica int
	var cmd *cobra.Command
	cmd = s.command("logs NAME", "Print the output of a service's replicas, even once its run is pruned", `
titan service logs shop.api --follow
titan service logs shop.api --replica 1 --tail 50`, func(ctx context.Context, c *client.Client, args []string) error {
		return s.printLogs(o, func(out *logOutput) error {
			if cmd.Flags().Changed("replica") {
				return out.copyReplica(ctx, c, out.w, args[0], replica, o)
			}
			service, err := findService(ctx, c, func(service spec.ServiceStatus) bool { return service.Name == args[0] })
			if err != nil {
				return err
			}
			service.Name = args[0] // for one that is not there, the server says so
			return out.copyService(ctx, c, service, o)
		})
	})
	logOptionFlags(cmd, &o, "go on printing until the service is stopped, through restarts and failover")
	countVar(cmd.Flags(), &replica, "replica", "print only replica `N`, from 0 (default all)")
	return cmd
}

// findService returns the first service that matches, or the zero value.
func findService(ctx context.Context, c *client.Client, match func(spec.ServiceStatus) bool) (spec.ServiceStatus, error) {
	services, err := client.Collect(ctx, 0, c.Services)
	if i := slices.IndexFunc(services, match); i >= 0 {
		return services[i], err
	}
	return spec.ServiceStatus{}, err
}

// copyService prints every replica, labelled if there are several. One that
// cannot be read does not hide the others.
func (out *logOutput) copyService(ctx context.Context, c *client.Client, service spec.ServiceStatus, o client.LogOptions) error {
	if len(service.Replicas) <= 1 {
		return out.copyReplica(ctx, c, out.w, service.Name, 0, o)
	}
	if o.Attempt > 0 {
		return usagef("--attempt needs one replica: use 'titan service logs %s --replica N'", service.Name)
	}
	group, ctx := errgroup.WithContext(ctx)
	if !o.Follow {
		group.SetLimit(1)
	}
	unread := make([]bool, len(service.Replicas))
	for i := range service.Replicas {
		group.Go(func() error {
			lines := display.NewLabelled(out.screen.Above(out.w), replicaName(service.Name, i), display.IsTerminal(out.w))
			err := errors.Join(out.copyReplica(ctx, c, lines, service.Name, i, o), lines.Flush())
			if cause, ok := errors.AsType[*spec.Error](err); ok {
				out.screen.Notef("titan: no output for %s: %v", replicaName(service.Name, i), cause)
				unread[i] = true
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || !slices.Contains(unread, true) {
		return err
	}
	return errReported
}

func (out *logOutput) copyReplica(ctx context.Context, c *client.Client, w io.Writer, service string, replica int, o client.LogOptions) error {
	name, attempts := replicaName(service, replica), 0
	o.OnAttempt = func(number int) {
		if attempts++; attempts > 1 {
			out.screen.Notef("titan: attempt %d of %s", number, name)
		}
	}
	err := c.CopyServiceLog(ctx, w, service, replica, out.reportingGaps(name, o))
	if err == nil && attempts == 0 {
		out.screen.Notef("Replica %s has no output: it has had no attempt.", name)
	}
	return err
}

func replicaName(service string, index int) string { return fmt.Sprintf("%s@%d", service, index) }
