// Package past reads a time that lies behind, for the command line and MCP. It is for
// Titan's own use, and may change in any release.
package past

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/titan/titan/spec"
)

// Parse reads a bound of a search as people write it: an age such as 30d, "now", RFC 3339,
// or a date or time in UTC. An age needs a unit, or 20260301 would pass for seconds.
func Parse(text string, now time.Time) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			// The zero time, in the year 1, would stand for no time at all.
			if epoch := time.Unix(0, 0); t.Before(epoch) {
				return epoch, nil
			}
			return t, nil
		}
	}
	if age, err := spec.ParseDuration(text); err == nil && strings.ContainsFunc(text, unicode.IsLetter) {
		return now.Add(-time.Duration(age)), nil
	}
	return time.Time{}, errors.New("give an age such as 30d or 2h, or a time such as 2026-03-01 or 2026-03-01T08:00:00Z")
}
