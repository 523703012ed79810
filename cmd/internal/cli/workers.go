package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

const defaultDrainTimeout = 25 * time.Second

func (s *shell) workerList() *cobra.Command {
	return listing[spec.WorkerStatus]{
		use: "list", short: "List the workers with their load and tags", example: `
titan worker list`,
		fetch: unfiltered((*client.Client).Workers), table: s.workerTable,
		empty: "There are no workers. Start one with 'titan worker'.",
	}.command(s)
}

func (s *shell) workerTable(workers []spec.WorkerStatus) error {
	header := "WORKER STATE RUNNING ADDRESS VERSION TAGS"
	detailed := slices.ContainsFunc(workers, func(w spec.WorkerStatus) bool { return w.Reason != "" })
	if detailed {
		header += " DETAIL"
	}
	return display.Table(s.stdout, header, workers, func(w spec.WorkerStatus) []string {
		tags := strings.Join(w.Tags, ",")
		if w.Exclusive {
			tags += " (exclusive)"
		}
		if w.Tenant != "" {
			tags += " (tenant " + w.Tenant + ")"
		}
		row := []string{w.Name, string(w.State), strconv.Itoa(w.Running) + "/" + strconv.Itoa(w.Slots), w.Address, w.Version, tags}
		if detailed {
			row = append(row, w.Reason)
		}
		return row
	})
}

func (s *shell) workerDrain() *cobra.Command {
	cmd := s.command("drain NAME", "Have a worker take no more jobs, kill those that outlast its drain timeout, and stop", `
titan worker drain w1`, s.drainWorker)
	cmd.Long = fmt.Sprintf(`Have a worker take no more jobs, and stop. Its running jobs get the
--drain-timeout that the worker was started with, %s by default. Those that
outlast it are killed, and follow their on_lost.`, defaultDrainTimeout)
	return cmd
}

func (s *shell) drainWorker(ctx context.Context, c *client.Client, args []string) error {
	result := struct {
		named
		DrainTimeout *spec.Duration `json:"drain_timeout,omitempty"`
	}{named: named{args[0]}}
	// First, because an idle worker is gone at once.
	workers, err := client.Collect(ctx, 0, c.Workers)
	if err != nil {
		return err
	}
	if err := c.DrainWorker(ctx, result.Name); err != nil {
		return err
	}
	timeout := fmt.Sprintf("its --drain-timeout (%s by default)", defaultDrainTimeout)
	for _, w := range workers {
		if w.Name == result.Name && w.DrainTimeout != nil {
			result.DrainTimeout, timeout = w.DrainTimeout, "its --drain-timeout of "+w.DrainTimeout.String()
		}
	}
	return s.result(result, "draining worker %s; jobs that outlast %s are killed", result.Name, timeout)
}
