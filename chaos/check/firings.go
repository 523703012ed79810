package check

import (
	"fmt"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// firings requires one record for every second of a per-second schedule, one
// run for each that fired, and none for any other.
func firings(e *evidence, v *Verdict) {
	for name, s := range e.Schedules {
		for _, at := range s.Doubled {
			v.violate("the history of %s shows %s twice", name, at)
		}
		records := recordsBySecond(s)
		for at := s.From; len(s.Firings) > 0 && !at.After(s.Through); at = at.Add(time.Second) {
			if len(records[at.Unix()]) == 0 {
				v.violate("%s has no record of %s", name, at)
			}
		}
		for second, found := range records {
			v.Examined++
			if len(found) > 1 {
				v.violate("%s has %d records of %d: %+v", name, len(found), second, found)
			}
		}
		runsMatch(e, v, name, records)
	}
	oneRunInLedger(e, v)
}

func recordsBySecond(s *history.Schedule) map[int64][]spec.Firing {
	records := map[int64][]spec.Firing{}
	for _, f := range s.Firings {
		for second := f.ScheduledAt.Unix(); second <= max(f.ScheduledAt.Unix(), f.Through.Unix()); second++ {
			records[second] = append(records[second], f)
		}
	}
	return records
}

func runsMatch(e *evidence, v *Verdict, name string, records map[int64][]spec.Firing) {
	runs := map[int64]int{}
	for _, run := range e.Runs {
		if run.Schedule != name {
			continue
		}
		second := run.ScheduledAt.Unix()
		runs[second]++
		if found := records[second]; len(found) == 0 || found[0].State != spec.FiringFired || found[0].Run != run.ID {
			v.violate("%s is not the run that %s records for its instant: %+v", run.ID, name, found)
		}
	}
	for second, found := range records {
		if found[0].State == spec.FiringFired && runs[second] != 1 {
			v.violate("%s fired for %d and has %d runs for it", name, second, runs[second])
		}
	}
}

// oneRunInLedger needs nothing from Titan: a job knows the instant it runs for.
func oneRunInLedger(e *evidence, v *Verdict) {
	for _, line := range e.Ledger {
		if line.ScheduledAt == "" {
			continue
		}
		at, err := time.Parse(time.RFC3339, line.ScheduledAt)
		named := false
		for name := range e.Schedules {
			named = named || line.Run == fmt.Sprint(name, "@", at.Unix())
		}
		if err != nil || !named {
			v.violate("%s ran for %s, and is not the one run of that occurrence", line.Run, line.ScheduledAt)
		}
	}
}
