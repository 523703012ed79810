package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/titan/titan/spec/past"
)

// periodFlags adds --since and --until. what completes "only ... at this time or later".
func periodFlags(cmd *cobra.Command, since, until *time.Time, what string) {
	bound := func(t *time.Time) parsed {
		return parsed{"time", func(text string) (err error) {
			*t, err = past.Parse(text, time.Now())
			return err
		}}
	}
	cmd.Flags().Var(bound(since), "since", "only "+what+" at this time or later: an age such as 30d, a date in UTC, or RFC 3339")
	cmd.Flags().Var(bound(until), "until", "only "+what+" before this time")
}
