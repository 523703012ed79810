package cron_test

import (
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/spec/cron"
)

type occurrences struct{ expr, zone, after, next string }

// debian holds instants computed with cronsim 2.6, which follows Debian's cron.
var debian = []occurrences{
	{"30 2 * * *", "America/New_York", "2027-03-13T00:00:00Z", "2027-03-13T07:30:00Z,2027-03-14T07:00:00Z,2027-03-15T06:30:00Z,2027-03-16T06:30:00Z"},
	{"30 1 * * *", "America/New_York", "2027-11-06T00:00:00Z", "2027-11-06T05:30:00Z,2027-11-07T05:30:00Z,2027-11-08T06:30:00Z,2027-11-09T06:30:00Z"},
	{"*/30 * * * *", "America/New_York", "2027-11-07T05:10:00Z", "2027-11-07T05:30:00Z,2027-11-07T06:00:00Z,2027-11-07T06:30:00Z,2027-11-07T07:00:00Z"},
	{"15 * * * *", "Europe/Berlin", "2027-03-27T23:30:00Z", "2027-03-28T00:15:00Z,2027-03-28T01:15:00Z,2027-03-28T02:15:00Z,2027-03-28T03:15:00Z"},
	{"0 9 * * *", "Australia/Lord_Howe", "2027-10-01T00:00:00Z", "2027-10-01T22:30:00Z,2027-10-02T22:00:00Z,2027-10-03T22:00:00Z,2027-10-04T22:00:00Z"},
	{"0 12 * * 6", "America/Santiago", "2027-08-25T00:00:00Z", "2027-08-28T16:00:00Z,2027-09-04T16:00:00Z,2027-09-11T15:00:00Z,2027-09-18T15:00:00Z"},
	{"0 0 * * 7", "UTC", "2027-01-01T00:00:00Z", "2027-01-03T00:00:00Z,2027-01-10T00:00:00Z,2027-01-17T00:00:00Z,2027-01-24T00:00:00Z"},
	{"0 8 * * 6-7", "UTC", "2027-01-01T00:00:00Z", "2027-01-02T08:00:00Z,2027-01-03T08:00:00Z,2027-01-09T08:00:00Z,2027-01-10T08:00:00Z"},
	{"0 9 * jan,jul Mon-Fri", "Asia/Kolkata", "2027-01-01T00:00:00Z", "2027-01-01T03:30:00Z,2027-01-04T03:30:00Z,2027-01-05T03:30:00Z,2027-01-06T03:30:00Z"},
	{"0 18 1-7 * TUE", "UTC", "2027-01-06T00:00:00Z", "2027-01-06T18:00:00Z,2027-01-07T18:00:00Z,2027-01-12T18:00:00Z,2027-01-19T18:00:00Z"},
	{"0 0 */2 * 1", "UTC", "2027-01-01T00:00:00Z", "2027-01-11T00:00:00Z,2027-01-25T00:00:00Z,2027-02-01T00:00:00Z,2027-02-15T00:00:00Z"},
	{"0 0 29 2 *", "UTC", "2090-01-01T00:00:00Z", "2092-02-29T00:00:00Z,2096-02-29T00:00:00Z,2104-02-29T00:00:00Z,2108-02-29T00:00:00Z"},
	{"0 23 L * *", "Europe/London", "2027-01-01T00:00:00Z", "2027-01-31T23:00:00Z,2027-02-28T23:00:00Z,2027-03-31T22:00:00Z,2027-04-30T22:00:00Z"},
	{"0 10 * * 1#2", "UTC", "2027-01-01T00:00:00Z", "2027-01-11T10:00:00Z,2027-02-08T10:00:00Z,2027-03-08T10:00:00Z,2027-04-12T10:00:00Z"},
	{"05 04 31 * *", "UTC", "2027-01-01T00:00:00Z", "2027-01-31T04:05:00Z,2027-03-31T04:05:00Z,2027-05-31T04:05:00Z,2027-07-31T04:05:00Z"},
	{"10-50/20 3 * * *", "Asia/Tokyo", "2027-01-01T00:00:00Z", "2027-01-01T18:10:00Z,2027-01-01T18:30:00Z,2027-01-01T18:50:00Z,2027-01-02T18:10:00Z"},
}

var extensions = []occurrences{
	{"*/20 * * * * *", "", "2027-01-01T00:00:19.9Z", "2027-01-01T00:00:20Z,2027-01-01T00:00:40Z,2027-01-01T00:01:00Z"},
	{"@every 90s", "Asia/Kolkata", "2027-01-01T00:00:10Z", "2027-01-01T00:01:30Z,2027-01-01T00:03:00Z"},
	{"@every 2d", "", "1969-12-29T00:00:01Z", "1969-12-30T00:00:00Z,1970-01-01T00:00:00Z,1970-01-03T00:00:00Z"},
	{" @Weekly ", "", "2027-01-01T00:00:00Z", "2027-01-03T00:00:00Z,2027-01-10T00:00:00Z"},
	// Midnight does not exist on 5 September in Santiago.
	{"@daily", "America/Santiago", "2027-09-04T05:00:00Z", "2027-09-05T04:00:00Z,2027-09-06T03:00:00Z"},
	// Asked from inside the repeated hour, after the time has passed once.
	{"30 1 * * *", "America/New_York", "2027-11-07T06:10:00Z", "2027-11-08T06:30:00Z"},
	{"0,30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z", "2027-03-28T01:00:00Z,2027-03-29T00:00:00Z"},
	{"*/30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z", "2027-03-29T00:00:00Z,2027-03-29T00:30:00Z"},
	{"0 0 * * friday", "", "2027-01-01T00:00:00Z", "2027-01-08T00:00:00Z,2027-01-15T00:00:00Z"},
	{"0 0 * january-February 5L", "", "2027-01-01T00:00:00Z", "2027-01-29T00:00:00Z,2027-02-26T00:00:00Z,2028-01-28T00:00:00Z"},
	{"0 0 * 2 1#5", "", "2073-01-01T00:00:00Z", "2112-02-29T00:00:00Z"},
}

func TestNext(t *testing.T) {
	for _, c := range append(debian, extensions...) {
		e, err := cron.Parse(c.expr, c.zone)
		if err != nil {
			t.Errorf("%s: %v", c.expr, err)
			continue
		}
		at, err := time.Parse(time.RFC3339, c.after)
		if err != nil {
			t.Fatal(err)
		}
		for want := range strings.SplitSeq(c.next, ",") {
			// The caller's own zone must not matter.
			if at = e.Next(at.In(time.FixedZone("", 5*3600))); at.Format(time.RFC3339) != want {
				t.Errorf("%s in %s: got %s, want %s", c.expr, c.zone, at.Format(time.RFC3339), want)
				break
			}
		}
	}
}

func TestAFixedTimeFiresOnceEveryDayOfTheYear(t *testing.T) {
	for _, zone := range []string{"America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Havana", "Antarctica/Troll"} {
		for _, expr := range []string{"0 0 * * *", "30 0 * * *", "45 1 * * *", "0 2 * * *", "15 2 * * *", "0 3 * * *"} {
			e, err := cron.Parse(expr, zone)
			if err != nil {
				t.Fatal(err)
			}
			// A leap year past the end of the zone files' tables.
			at := time.Date(2039, 12, 31, 12, 0, 0, 0, e.Location())
			for day := 1; day <= 366; day++ {
				if at = e.Next(at); at.In(e.Location()).YearDay() != day {
					t.Fatalf("%s in %s: firing %d is at %s", expr, zone, day, at.In(e.Location()))
				}
			}
		}
	}
}

func TestAPeriodKeepsItsCadenceWheneverItIsAsked(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for elapsed := time.Duration(0); elapsed < 2*time.Minute; elapsed += 10 * time.Second {
		e, err := cron.Parse("@every 30s", "")
		if err != nil {
			t.Fatal(err)
		}
		want := start.Add(elapsed.Truncate(30*time.Second) + 30*time.Second)
		if got := e.Next(start.Add(elapsed)); !got.Equal(want) {
			t.Errorf("after %s: got %s, want %s", elapsed, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ expr, zone, reason string }{
		{"0 0 31 2 *", "", "never fires"},
		{"* * 30 feb *", "Europe/Berlin", "never fires"},
		{", * * * *", "", "stray comma"},
		{"TZ=0", "", "time zone"},
		{"CRON_TZ=UTC * * * * *", "", "time zone"},
		{"@every 0s", "", "at least 1s"},
		{"@every 1500ms", "", "whole number of seconds"},
		{"@every", "", "not a duration"},
		{"@reboot", "", "service"},
		{"@fortnightly", "", "@weekly"},
		{"", "", "empty"},
		{"* * * *", "", "4 fields"},
		{"0 24 * * *", "", `the hour "24"`},
		{"0 0 * * fridge", "", `the day of week "fridge" is not valid: write 0 to 7`},
		{"0 0 * * 8L", "", "write 0 to 7"},
		{"0 0 * friday *", "", "write 1 to 12"},
		{"H * * * *", "", "write 0 to 59"},
		{"0 0 L-x * *", "", "write 1 to 31"},
		{"*/0 * * * *", "", `the minute "*/0"`},
		{"@daily", "Mars/Olympus", "unknown time zone"},
		{"@daily", "0", "unknown time zone"},
		{"@daily", "localtime", "unknown time zone"},
		{"@daily", "Local", "differs between servers"},
	} {
		if _, err := cron.Parse(c.expr, c.zone); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%q in %q: got %v, want %q", c.expr, c.zone, err, c.reason)
		}
	}
}

func TestWarnings(t *testing.T) {
	for expr, want := range map[string]string{
		"0 18 1-7 * TUE": "ORed", "*/90 * * * *": "@every", "0 0 */2 * 1": "", "0 10 * * 1#2": "", "*/60 * * * *": "",
	} {
		e, err := cron.Parse(expr, "")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(e.Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got warnings %q, want %q", expr, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range append(debian, extensions...) {
		f.Add(c.expr, c.zone, uint32(1825567200))
	}
	f.Fuzz(func(t *testing.T, expr, zone string, seconds uint32) {
		e, err := cron.Parse(expr, zone)
		if err != nil {
			return
		}
		if again, err := cron.Parse(e.String(), zone); err != nil || again.String() != e.String() {
			t.Fatalf("its spelling %q does not stay: %v", e, err)
		}
		after := time.Unix(int64(seconds), 0)
		next := e.Next(after)
		if !next.After(after) {
			t.Fatalf("Next(%s) = %s", after, next)
		}
		if again := e.Next(next.Add(-time.Second)); !again.Equal(next) {
			t.Fatalf("Next(%s) = %s, but a second before that it is %s", after, next, again)
		}
	})
}
