package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) secretGroup() *cobra.Command {
	return group("secret", "Keep values that only the jobs that name them can read", `
titan secret set db-password
titan job submit --secret PGPASSWORD=db-password -- psql -c vacuum`,
		s.secretSet(),
		listing[spec.SecretStatus]{
			use: "list", short: "List the names of the secrets", example: `
titan secret list`,
			fetch:  unfiltered((*client.Client).Secrets),
			header: "SECRET UPDATED BY",
			row: func(st spec.SecretStatus) []string {
				return []string{st.Name, display.Time(st.UpdatedAt), st.UpdatedBy}
			},
			empty: "There are no secrets. Set one with 'titan secret set NAME'.",
		}.command(s),
		s.verb("delete NAME", "Delete a secret", `
titan secret delete db-password`, "deleted secret", (*client.Client).DeleteSecret),
	)
}

func (s *shell) secretSet() *cobra.Command {
	var file string
	cmd := s.command("set NAME [VALUE]", "Set a secret, from a prompt, stdin, a file or the argument", `
titan secret set db-password               # asks, and shows nothing
pass show db | titan secret set db-password
titan secret set deploy-key --file id_ed25519`, func(ctx context.Context, c *client.Client, args []string) (err error) {
		if err := spec.CheckName("secret", args[0]); err != nil {
			return err
		}
		var value string
		switch {
		case len(args) == 2 && file != "":
			return usagef("give a value or --file, not both")
		case len(args) == 2 && args[1] != "-":
			value = args[1]
		default:
			if value, err = s.readSecret(cmp.Or(file, "-"), "Value"); err != nil {
				return err
			}
		}
		// Most often the command before the pipe has failed.
		if value == "" {
			return usagef("the value is empty, so the secret was not set")
		}
		if err := c.PutSecret(ctx, args[0], value); err != nil {
			return err
		}
		return s.result(named{args[0]}, "set secret %s", args[0])
	})
	cmd.Long = cmd.Short + `. Other users of
a machine can see arguments, so prefer the first three. A value of one line
loses its line ending; one of several lines is kept as it is.`
	cmd.Flags().StringVar(&file, "file", "", "read the value from a `file`")
	return cmd
}
