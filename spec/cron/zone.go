package cron

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // servers may have no zone files
)

var (
	zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)
	// zones shares one Location among the schedules of a zone. It holds only
	// names that exist, so it is bounded.
	zones sync.Map
)

func loadZone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if name == "Local" {
		return nil, fmt.Errorf("the time zone %q differs between servers: name one, such as Europe/Berlin", name)
	}
	cached, _ := zones.Load(name)
	if zone, ok := cached.(*time.Location); ok {
		return zone, nil
	}
	if zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %.60q: use an IANA name, such as Europe/Berlin or America/New_York", name)
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// firstInstantOf returns the first instant at which the zone's clocks show wall,
// a reading held as a time in UTC, or at which they jump past it.
func firstInstantOf(wall time.Time, zone *time.Location) time.Time {
	before := offsetAt(wall.Add(-24*time.Hour), zone)
	after := offsetAt(wall.Add(24*time.Hour), zone)
	for _, offset := range [...]time.Duration{before, after} {
		if t := wall.Add(-offset); offsetAt(t, zone) == offset {
			return t
		}
	}
	change, _ := wall.Add(-before).In(zone).ZoneBounds()
	return change.UTC()
}
