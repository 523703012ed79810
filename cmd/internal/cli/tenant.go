package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) tenantGroup() *cobra.Command {
	return group("tenant", "See and change the settings of tenants", `
titan tenant set builds --require-secret-list
titan tenant list`,
		s.tenantSet(),
		listing[spec.TenantStatus]{
			use: "list", short: "List the tenants with their settings, and the memory that their open runs and named workflows take", example: `
titan tenant list`,
			fetch:  unfiltered((*client.Client).Tenants),
			header: "TENANT SECRET-LIST STATE MAX-STATE",
			row: func(t spec.TenantStatus) []string {
				return []string{t.Name, secretListRule(t), display.Bytes(t.StateBytes), stateLimit(t)}
			},
			empty: "No tenant has stored anything yet.",
		}.command(s),
	)
}

func secretListRule(t spec.TenantStatus) string {
	if t.RequireSecretList {
		return "required"
	}
	return "optional"
}

func stateLimit(t spec.TenantStatus) string {
	if t.MaxStateBytes == 0 {
		return "none"
	}
	return display.Bytes(t.MaxStateBytes)
}

func (s *shell) tenantSet() *cobra.Command {
	var (
		cmd               *cobra.Command
		requireSecretList bool
		maxStateBytes     int64
	)
	cmd = s.command("set NAME", "Change the given settings of a tenant, and leave the others", `
titan tenant set builds --require-secret-list
titan tenant set builds --require-secret-list=false
titan tenant set builds --max-state-bytes 256MiB`, func(ctx context.Context, c *client.Client, args []string) error {
		var update spec.TenantUpdate
		if cmd.Flags().Changed("require-secret-list") {
			update.RequireSecretList = &requireSecretList
		}
		if cmd.Flags().Changed("max-state-bytes") {
			update.MaxStateBytes = &maxStateBytes
		}
		if update == (spec.TenantUpdate{}) {
			return usagef("give a setting to change, such as --require-secret-list or --max-state-bytes")
		}
		tenant, err := c.UpdateTenant(ctx, args[0], update)
		if err != nil {
			return err
		}
		var changes []string
		if update.RequireSecretList != nil {
			changes = append(changes, "a secret list is "+secretListRule(tenant))
		}
		if update.MaxStateBytes != nil {
			changes = append(changes, fmt.Sprintf("its state takes %s, and its limit is %s", display.Bytes(tenant.StateBytes), stateLimit(tenant)))
		}
		return s.result(tenant, "set tenant %s: %s", tenant.Name, strings.Join(changes, "; "))
	})
	cmd.Flags().BoolVar(&requireSecretList, "require-secret-list", false, "let a job's token add jobs that name a secret only if the workflow's top-level secrets list it")
	cmd.Flags().Var((*size)(&maxStateBytes), "max-state-bytes", "memory for its open runs and named workflows, past which its submissions are refused; 0 lifts the limit")
	return cmd
}
