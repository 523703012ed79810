package cli

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/titan/titan/spec"
)

// periodFlags adds --since and --until. what completes "only ... at this time or later".
func periodFlags(cmd *cobra.Command, since, until *time.Time, what string) {
	past := func(t *time.Time) parsed {
		return parsed{"time", func(text string) (err error) {
			*t, err = parsePast(text, time.Now())
			return err
		}}
	}
	cmd.Flags().Var(past(since), "since", "only "+what+" at this time or later: an age such as 30d, a date in UTC, or RFC 3339")
	cmd.Flags().Var(past(until), "until", "only "+what+" before this time")
}

// parsePast reads an age or a time. An age needs a unit, or 20260301 would pass for seconds.
func parsePast(text string, now time.Time) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	if t, ok := readTime(text, time.UTC); ok {
		// The zero time, in the year 1, would stand for no time at all.
		if epoch := time.Unix(0, 0); t.Before(epoch) {
			return epoch, nil
		}
		return t, nil
	}
	if age, err := spec.ParseDuration(text); err == nil && strings.ContainsFunc(text, unicode.IsLetter) {
		return now.Add(-time.Duration(age)), nil
	}
	return time.Time{}, errors.New("give an age such as 30d or 2h, or a time such as 2026-03-01 or 2026-03-01T08:00:00Z")
}
