// Package duration reads and writes spans of time as users spell them. It
// stands apart from spec so that spec/cron, which spec imports, can share it.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	bareNumber  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)$`)
	leadingDays = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)d(\d.*)?$`)
)

// Parse reads 90s, 1h30m, 2d or a bare number of seconds. It refuses a
// negative span.
func Parse(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "-") {
		return 0, fmt.Errorf("the duration %.40q is negative", text)
	}
	if d, ok := parse(text); ok {
		return d, nil
	}
	return 0, fmt.Errorf("%.40q is not a duration: write 90s, 1h30m, 2d or a number of seconds", text)
}

func parse(text string) (time.Duration, bool) {
	if bareNumber.MatchString(text) {
		text += "s"
	}
	parts := leadingDays.FindStringSubmatch(text)
	if parts == nil {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	perHour, err := time.ParseDuration(parts[1] + "h")
	if err != nil {
		return 0, false
	}
	var rest time.Duration
	if parts[2] != "" {
		if rest, err = time.ParseDuration(parts[2]); err != nil {
			return 0, false
		}
	}
	return perHour*24 + rest, perHour <= (math.MaxInt64-rest)/24
}

// Format writes d as time.Duration does, less the zero units at its end.
func Format(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
