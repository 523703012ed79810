package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// named is the JSON result of a command whose route answers with nothing.
type named struct {
	Name string `json:"name"`
}

func (s *shell) printJSON(value any) error {
	encoder := json.NewEncoder(s.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (s *shell) printYAML(encode func() ([]byte, error)) error {
	data, err := encode()
	if err == nil {
		_, err = s.stdout.Write(data)
	}
	return err
}

// result prints value with --json, and otherwise one line.
func (s *shell) result(value any, format string, args ...any) error {
	if s.json {
		return s.printJSON(value)
	}
	_, err := fmt.Fprintln(s.stdout, display.Line(fmt.Sprintf(format, args...)))
	return err
}

func (s *shell) warn(warnings []spec.Problem) {
	for _, w := range warnings {
		s.screen.Notef("warning: %s", w)
	}
}

// listing describes a command that prints a list: a table, or with --json an array.
type listing[T any] struct {
	use, short, example string
	fetch               func(ctx context.Context, c *client.Client, args []string, p client.Paging) (spec.Page[T], error)
	header              string
	row                 func(T) []string
	// table, if set, prints in place of header and row.
	table func([]T) error
	// empty is the advice for a list with nothing in it.
	empty string
}

// unfiltered adapts a list method of the client that takes no filter.
func unfiltered[T any](list func(*client.Client, context.Context, client.Paging) (spec.Page[T], error)) func(context.Context, *client.Client, []string, client.Paging) (spec.Page[T], error) {
	return func(ctx context.Context, c *client.Client, _ []string, p client.Paging) (spec.Page[T], error) {
		return list(c, ctx, p)
	}
}

// terminalListLength is the default length of a list on a terminal. A script gets it all.
const terminalListLength = 50

func (l listing[T]) command(s *shell) *cobra.Command {
	var limit count
	var cmd *cobra.Command
	cmd = s.command(l.use, l.short, l.example, func(ctx context.Context, c *client.Client, args []string) error {
		most, more := int(limit), false
		cut := !cmd.Flags().Changed("limit") && !s.json && display.IsTerminal(s.stdout)
		if cut {
			most = terminalListLength
		}
		items, err := client.Collect(ctx, most, func(ctx context.Context, p client.Paging) (spec.Page[T], error) {
			page, err := l.fetch(ctx, c, args, p)
			more = page.Next != ""
			return page, err
		})
		switch {
		case err != nil:
			return err
		case s.json:
			return s.printJSON(items)
		case len(items) == 0:
			s.screen.Notef("%s", l.empty)
			return nil
		case l.table != nil:
			err = l.table(items)
		default:
			err = display.Table(s.stdout, l.header, items, l.row)
		}
		if cut && more {
			s.screen.Notef("These are the first %d. --limit 0 lists all.", most)
		}
		return err
	})
	if cmd.Name() == "list" {
		cmd.Aliases = []string{"ls"}
	}
	cmd.Flags().Var(&limit, "limit", fmt.Sprintf("list at most `N`, or 0 for all (default %d in a table on a terminal, else all)", terminalListLength))
	return cmd
}
