package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// target holds the flags that say which cluster to call, and as whom. Their
// variables are read late, so that the help never shows a token as a default.
type target struct {
	server, token, tokenFile, ca, tenant string
	stale                                bool
}

func (t *target) register(flags *pflag.FlagSet) {
	flags.StringVar(&t.server, "server", "", "`URLs` of the servers, comma-separated (TITAN_SERVER, default "+client.DefaultServer+")")
	flags.StringVar(&t.token, "token", "", "`token` to present (TITAN_TOKEN)")
	flags.StringVar(&t.tokenFile, "token-file", "", "read the token from a `file`, or - for stdin")
	flags.StringVar(&t.ca, "ca", "", "`file` of the CA certificate to trust (TITAN_CA)")
	flags.StringVar(&t.tenant, "tenant", "", "`name` of the tenant (TITAN_TENANT; by default the token's, else \"default\")")
	flags.BoolVar(&t.stale, "stale", false, "read from any server's own copy, even without a majority")
}

func (t *target) addresses() string { return cmp.Or(t.server, os.Getenv("TITAN_SERVER")) }

func (t *target) tenantName() string { return cmp.Or(t.tenant, os.Getenv("TITAN_TENANT")) }

func (t *target) hasToken() bool { return cmp.Or(t.token, t.tokenFile, os.Getenv("TITAN_TOKEN")) != "" }

// repeated returns the flags that a suggested command needs to reach the same
// cluster. It never holds a token.
func (t *target) repeated() string {
	var out string
	for _, flag := range [][]string{{"--server", t.server}, {"--ca", t.ca}, {"--token-file", t.tokenFile}, {"--tenant", t.tenant}} {
		if flag[1] != "" {
			out += " " + display.Command(flag)
		}
	}
	return out
}

func (s *shell) connect() (*client.Client, error) {
	t := &s.target
	o := s.clientOptions()
	o.Servers = strings.FieldsFunc(t.addresses(), func(r rune) bool { return r == ',' || r == ' ' })
	o.Token, o.Tenant, o.Stale = cmp.Or(t.token, os.Getenv("TITAN_TOKEN")), t.tenantName(), t.stale
	if t.tokenFile != "" {
		if t.token != "" {
			return nil, usagef("give --token or --token-file, not both")
		}
		var err error
		if o.Token, err = s.readSecret(t.tokenFile, "Token"); err != nil {
			return nil, err
		}
	}
	if path := cmp.Or(t.ca, os.Getenv("TITAN_CA")); path != "" {
		text, err := s.readText(path, spec.MaxRequestBytes)
		if err != nil {
			return nil, err
		}
		o.CA = []byte(lineFeeds.Replace(text))
	}
	if o.Tenant != "" {
		if err := spec.CheckName("tenant", o.Tenant); err != nil {
			return nil, err
		}
	}
	c, err := client.New(o)
	if err != nil {
		return nil, usagef("%v", err)
	}
	return c, nil
}

func (s *shell) clientOptions() client.Options {
	o := client.Options{OnOutage: func(err error) {
		if err != nil {
			s.screen.Notef("titan: still trying: %v", err)
		} else {
			s.screen.Notef("titan: the cluster answers again")
		}
	}}
	if me, err := user.Current(); err == nil {
		o.User = me.Username
	}
	return o
}

// action is the body of a command that calls the cluster.
type action func(ctx context.Context, c *client.Client, args []string) error

func (s *shell) withClient(run action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		// A wait that follows a write must see that write.
		s.target.stale = s.target.stale && cmd.Flags().Lookup("wait") == nil
		c, err := s.connect()
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd.Context(), c, args)
	}
}

// command returns a command that calls the cluster, with the arguments that use names.
func (s *shell) command(use, short, example string, run action) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Example: example, Args: arguments, RunE: s.withClient(run)}
}

// verb returns a command that does one thing to what its argument names, and
// then reports it as "DONE NAME".
func (s *shell) verb(use, short, example, done string, do func(*client.Client, context.Context, string) error) *cobra.Command {
	return s.command(use, short, example, func(ctx context.Context, c *client.Client, args []string) error {
		if err := do(c, ctx, args[0]); err != nil {
			return err
		}
		return s.result(named{args[0]}, "%s %s", done, args[0])
	})
}

func untrusted(err error) bool {
	return errors.As(err, &x509.UnknownAuthorityError{})
}
