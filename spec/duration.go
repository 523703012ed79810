package spec

import (
	"strconv"
	"time"

	"github.com/titan/titan/spec/internal/duration"
)

// Duration is written as 90s, 1h30m, 2d or a bare number of seconds.
type Duration time.Duration

// ParseDuration reads a duration that is not negative.
func ParseDuration(text string) (Duration, error) {
	d, err := duration.Parse(text)
	return Duration(d), err
}

// String returns the duration in a form that ParseDuration reads, such as 1h30m.
func (d Duration) String() string { return duration.Format(time.Duration(d)) }

// MarshalJSON writes the duration as a string.
func (d Duration) MarshalJSON() ([]byte, error) {
	return []byte(strconv.Quote(d.String())), nil
}

// UnmarshalJSON reads a string or a number of seconds.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if isJSONNull(data) {
		return nil
	}
	text, err := jsonText(data)
	if err != nil {
		return err
	}
	*d, err = ParseDuration(text)
	return err
}
