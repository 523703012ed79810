package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) kvGroup() *cobra.Command {
	return group("kv", "Share small values between jobs, in the tenant's store", `
titan kv put etl/cursor 2026-03-01
titan kv get etl/cursor`,
		s.command("get KEY", "Print a value, or exit 1 if there is none", `
titan kv get etl/cursor
titan kv get etl/cursor --json | jq .revision`, s.getValue),
		s.kvPut(), s.kvDelete(), s.kvList(),
	)
}

func (s *shell) getValue(ctx context.Context, c *client.Client, args []string) error {
	value, err := c.Value(ctx, args[0])
	if err != nil {
		return err
	}
	if s.json {
		return s.printJSON(value)
	}
	text := value.Value
	if display.IsTerminal(s.stdout) {
		text = display.Lines(text)
	}
	_, err = fmt.Fprintln(s.stdout, strings.TrimSuffix(text, "\n"))
	return err
}

func parseRevision(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }

func (s *shell) kvPut() *cobra.Command {
	var (
		write    spec.ValueWrite
		file     string
		ifAbsent bool
	)
	cmd := s.command("put KEY [VALUE]", "Set a value, from the argument, a file or stdin", `
titan kv put etl/cursor 2026-03-01
titan kv put lock "$TITAN_RUN" --if-absent --ttl 10m   # exits 1 if it is taken
titan kv put etl/cursor 2026-03-02 --if-revision 41`, func(ctx context.Context, c *client.Client, args []string) (err error) {
		switch {
		case len(args) == 2 && file != "":
			return usagef("give a value or --file, not both")
		case len(args) == 2 && args[1] != "-":
			write.Value = args[1]
		case len(args) == 1 && file == "" && display.IsTerminal(s.stdin):
			return usagef("VALUE is missing: give it, or --file, or - to type it")
		default:
			if write.Value, err = s.readText(cmp.Or(file, "-"), spec.MaxValueBytes); err != nil {
				return err
			}
		}
		if ifAbsent {
			write.IfRevision = new(uint64)
		}
		value, err := c.PutValue(ctx, args[0], write)
		if err != nil {
			return err
		}
		return s.result(value, "set %s at revision %d", args[0], value.Revision)
	})
	flags := cmd.Flags()
	flags.StringVar(&file, "file", "", "read the value from a `file`")
	optionalVar(flags, &write.IfRevision, "if-revision", "number", "set it only if the key is at this revision, or absent for 0", parseRevision)
	flags.BoolVar(&ifAbsent, "if-absent", false, "set it only if the key is absent")
	durationVar(flags, &write.TTL, "ttl", "remove the key after so long")
	atMostOne(cmd, "if-revision", "if-absent")
	return cmd
}

func (s *shell) kvDelete() *cobra.Command {
	var ifRevision *uint64
	cmd := s.command("delete KEY", "Delete a key", `
titan kv delete etl/cursor`, func(ctx context.Context, c *client.Client, args []string) error {
		if err := c.DeleteValue(ctx, args[0], ifRevision); err != nil {
			return err
		}
		return s.result(map[string]string{"key": args[0]}, "deleted %s", args[0])
	})
	optionalVar(cmd.Flags(), &ifRevision, "if-revision", "number", "delete it only if the key is at this revision", parseRevision)
	return cmd
}

func (s *shell) kvList() *cobra.Command {
	return listing[spec.Value]{
		use: "list [PREFIX]", short: "List the keys, with their values", example: `
titan kv list etl/`,
		fetch: func(ctx context.Context, c *client.Client, args []string, p client.Paging) (spec.Page[spec.Value], error) {
			return c.Values(ctx, cmp.Or(args...), p)
		},
		header: "KEY REVISION EXPIRES VALUE",
		row: func(v spec.Value) []string {
			return []string{v.Key, strconv.FormatUint(v.Revision, 10), display.Time(v.ExpiresAt), v.Value}
		},
		empty: "No key matches.",
	}.command(s)
}
