//go:build chaos

package daemon

import (
	"os"
	"strings"
	"time"
)

// clock is set off by the Go duration in the file that TITAN_CHAOS_CLOCK names.
func clock() func() time.Time {
	path := os.Getenv("TITAN_CHAOS_CLOCK")
	if path == "" {
		return time.Now
	}
	return func() time.Time {
		text, _ := os.ReadFile(path) // a missing file means no offset
		offset, _ := time.ParseDuration(strings.TrimSpace(string(text)))
		return time.Now().Add(offset)
	}
}
