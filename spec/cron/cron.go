package cron

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	syntax "github.com/netresearch/go-cron"

	"github.com/titan/titan/spec/internal/duration"
)

// The places of the fields, once seconds have been filled in.
const (
	second = iota
	minute
	hour
	dayOfMonth
	month
	dayOfWeek
	fieldCount
)

// searchYears exceeds the longest gap between two dates that an expression can
// name: a fifth Monday of February can be 40 years from the next.
const searchYears = 50

var (
	fieldNames = [fieldCount]string{"second", "minute", "hour", "day of month", "month", "day of week"}
	fieldSizes = [fieldCount]int{60, 60, 24, 31, 12, 7}

	shorthands = map[string]string{
		"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
		"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
	}

	parser = syntax.MustNewParser(syntax.Second | syntax.Minute | syntax.Hour | syntax.Dom | syntax.Month | syntax.Dow |
		syntax.Extended | syntax.DowOrDom | syntax.StepWildcard | syntax.LenientSteps | syntax.DSTSkip,
	).WithMaxSearchYears(searchYears)
)

// ErrNeverFires is in the error for an expression such as 0 0 31 2 *.
var ErrNeverFires = errors.New("it never fires, because there is no such date")

// Expression is a parsed cron expression in a time zone. It is safe for
// concurrent use.
type Expression struct {
	text string
	zone *time.Location
	// every is the period of an @every expression in seconds, and else zero.
	every int64
	// fields works in zone, or on bare clock readings if fixedTime is set.
	fields    *syntax.SpecSchedule
	fixedTime bool
	warnings  []string
}

// Parse reads five fields, six with seconds first, @daily and its kin, or
// @every DURATION. An empty zone means UTC. An expression that would never fire
// is refused.
func Parse(expr, zone string) (*Expression, error) {
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	e := &Expression{text: expr, zone: location}
	if err := e.read(strings.Fields(expr)); err != nil {
		return nil, fmt.Errorf("cron expression %.80q: %w", expr, err)
	}
	return e, nil
}

func (e *Expression) read(words []string) error {
	if len(words) == 0 {
		return errors.New(`it is empty: write five fields, such as "30 2 * * *"`)
	}
	switch first := strings.ToLower(words[0]); {
	case strings.Contains(first, "tz="):
		return errors.New("a time zone is no part of the expression: give it as the timezone")
	case first == "@every":
		return e.readPeriod(strings.Join(words[1:], " "))
	case first == "@reboot":
		return errors.New("@reboot has no meaning in a cluster: use a job of type service")
	case strings.HasPrefix(first, "@"):
		fields, ok := shorthands[first]
		if !ok || len(words) > 1 {
			return errors.New("use one of @yearly, @monthly, @weekly, @daily, @hourly and @every DURATION")
		}
		return e.read(strings.Fields(fields))
	case len(words) == fieldCount-1 || len(words) == fieldCount:
		fields := append([]string{"0"}, words...)[len(words)+1-fieldCount:]
		for _, place := range []int{month, dayOfWeek} {
			fields[place] = normalizeField(place, fields[place])
		}
		if respelled := fields[fieldCount-len(words):]; !slices.Equal(respelled, words) {
			e.text = strings.Join(respelled, " ")
		}
		return e.readFields(fields)
	}
	return fmt.Errorf("it has %d fields: write 5 (minute, hour, day of month, month, day of week), or 6 with seconds first", len(words))
}

func (e *Expression) readPeriod(text string) error {
	period, err := duration.Parse(text)
	if err != nil {
		return err
	}
	if period < time.Second || period%time.Second != 0 {
		return errors.New("the period must be a whole number of seconds, at least 1s")
	}
	e.every = int64(period / time.Second)
	return nil
}

func (e *Expression) readFields(fields []string) error {
	for i, field := range fields {
		if slices.Contains(strings.Split(field, ","), "") {
			return fmt.Errorf("the %s %q has a stray comma", fieldNames[i], field)
		}
	}
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return fieldError(fields)
	}
	schedule, ok := parsed.(*syntax.SpecSchedule)
	if !ok {
		return fmt.Errorf("unexpected kind of schedule %T", parsed)
	}
	e.fields = schedule
	e.fixedTime = !isWildcard(fields[minute]) && !isWildcard(fields[hour])
	schedule.Location = e.zone
	if e.fixedTime {
		schedule.Location = time.UTC
	}
	if e.Next(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return ErrNeverFires
	}
	e.warnings = warningsOf(fields)
	return nil
}

// fieldError names the field that the parser refused, which its error does not.
func fieldError(fields []string) error {
	for i, field := range fields {
		alone := slices.Repeat([]string{"*"}, fieldCount)
		alone[i] = field
		if _, err := parser.Parse(strings.Join(alone, " ")); err != nil {
			return fmt.Errorf("the %s %.40q is not valid: write %s", fieldNames[i], field, fieldForms[i])
		}
	}
	return fmt.Errorf("it is over the limit of %d characters", syntax.MaxSpecLength)
}

func isWildcard(field string) bool { return field[0] == '*' || field[0] == '?' }

func warningsOf(fields []string) []string {
	var warnings []string
	if !isWildcard(fields[dayOfMonth]) && !isWildcard(fields[dayOfWeek]) {
		warnings = append(warnings, fmt.Sprintf(
			"the day fields are ORed: this fires on day %s of the month and also on every %s; for the first Tuesday write * and TUE#1",
			fields[dayOfMonth], fields[dayOfWeek]))
	}
	for i, field := range fields {
		if step, err := strconv.Atoi(strings.TrimPrefix(field, "*/")); err == nil && step > fieldSizes[i] {
			warnings = append(warnings, fmt.Sprintf(
				"the %s %s matches its first value only, because steps do not carry over; for a fixed period use @every",
				fieldNames[i], field))
		}
	}
	return warnings
}

// Next returns the first occurrence after the given instant, in UTC. It depends
// on nothing else: @every falls on multiples of its period since the Unix epoch.
func (e *Expression) Next(after time.Time) time.Time {
	after = after.UTC()
	if e.every > 0 {
		now := after.Unix()
		past := (now%e.every + e.every) % e.every
		return time.Unix(now-past+e.every, 0).UTC()
	}
	if !e.fixedTime {
		return e.fields.Next(after)
	}
	// While an hour repeats, the readings ahead have been shown already.
	wall := after.Add(offsetAt(after, e.zone))
	for {
		if wall = e.fields.Next(wall); wall.IsZero() {
			return wall
		}
		if t := firstInstantOf(wall, e.zone); t.After(after) {
			return t
		}
	}
}

// String returns the expression as it was given, unless it has a spelling that
// not every release of Titan reads: friday becomes fri, and 5L becomes 5#L.
func (e *Expression) String() string { return e.text }

// Warnings lists what is valid in the expression but seldom meant.
func (e *Expression) Warnings() []string { return slices.Clone(e.warnings) }

// Location returns the time zone.
func (e *Expression) Location() *time.Location { return e.zone }
