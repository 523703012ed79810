package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) tenantGroup() *cobra.Command {
	return group("tenant", "See and change the settings of tenants", `
titan tenant set builds --require-secret-list
titan tenant list`,
		s.tenantSet(),
		listing[spec.TenantStatus]{
			use: "list", short: "List the tenants with their settings", example: `
titan tenant list`,
			fetch:  unfiltered((*client.Client).Tenants),
			header: "TENANT SECRET-LIST",
			row:    func(t spec.TenantStatus) []string { return []string{t.Name, secretListRule(t)} },
			empty:  "No tenant has stored anything yet.",
		}.command(s),
	)
}

func secretListRule(t spec.TenantStatus) string {
	if t.RequireSecretList {
		return "required"
	}
	return "optional"
}

func (s *shell) tenantSet() *cobra.Command {
	var (
		cmd               *cobra.Command
		requireSecretList bool
	)
	cmd = s.command("set NAME", "Change the given settings of a tenant, and leave the others", `
titan tenant set builds --require-secret-list
titan tenant set builds --require-secret-list=false`, func(ctx context.Context, c *client.Client, args []string) error {
		var update spec.TenantUpdate
		if cmd.Flags().Changed("require-secret-list") {
			update.RequireSecretList = &requireSecretList
		}
		if update == (spec.TenantUpdate{}) {
			return usagef("give a setting to change, such as --require-secret-list")
		}
		tenant, err := c.UpdateTenant(ctx, args[0], update)
		if err != nil {
			return err
		}
		return s.result(tenant, "set tenant %s: a secret list is %s", tenant.Name, secretListRule(tenant))
	})
	cmd.Flags().BoolVar(&requireSecretList, "require-secret-list", false, "let a job's token add jobs that name a secret only if the workflow's top-level secrets list it")
	return cmd
}
