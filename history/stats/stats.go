// Package stats sums up ended runs. Totals add and subtract, so those of an hour or a day
// stand for all of its runs, and a month costs the same however many runs it had.
package stats

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// MaxJobs is how many different jobs of one run are counted, and how many a report lists.
const MaxJobs = 1000

// Totals are those of any number of runs. Segments store one for each run.
type Totals struct {
	// Completed has how long each such run took.
	Completed histogram `msgpack:"completed"`
	Failed    int64     `msgpack:"failed,omitempty"`
	Cancelled int64     `msgpack:"cancelled,omitempty"`
	// Capped counts the runs that had over MaxJobs.
	Capped int64 `msgpack:"capped,omitempty"`
	// Jobs is in order of id.
	Jobs []job `msgpack:"jobs,omitempty"`
}

type job struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // msgpack reads the tag.

	ID              string
	Failed, Retries int64
	Running, Queued histogram
}

// Of returns the totals of one ended run.
func Of(r *record.Run, jobs []*record.Job) Totals {
	var t Totals
	switch r.State {
	case spec.RunCompleted:
		t.Completed.observe(time.Duration(r.EndedAt - r.CreatedAt))
	case spec.RunFailed:
		t.Failed = 1
	default:
		t.Cancelled = 1
	}
	byID := map[string]*job{}
	for _, j := range jobs {
		a := j.LastAttempt()
		if a == nil || a.Number <= j.Details().ResetAfter || j.Settings.Type == spec.TypeService ||
			a.Outcome != spec.OutcomeCompleted && a.Outcome != spec.OutcomeFailed && a.Outcome != spec.OutcomeTimeout {
			continue
		}
		id, _, _ := strings.Cut(j.ID, "@")
		own := byID[id]
		if own == nil && len(byID) == MaxJobs {
			t.Capped = 1
			continue
		} else if own == nil {
			own = &job{ID: id}
			byID[id] = own
		}
		if a.Outcome != spec.OutcomeCompleted {
			own.Failed++
		}
		own.Retries += int64(a.Number - 1)
		own.Running.observe(time.Duration(a.EndedAt - a.StartedAt))
		own.Queued.observe(a.Queued)
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		t.Jobs = append(t.Jobs, *byID[id])
	}
	return t
}

// Sum adds totals up. Its zero value is empty.
type Sum struct {
	runs Totals
	jobs map[string]*job
}

// Add adds t so many times, which may be -1. It keeps no part of t.
func (s *Sum) Add(t *Totals, times int64) {
	s.runs.Completed.add(t.Completed, times)
	s.runs.Failed += times * t.Failed
	s.runs.Cancelled += times * t.Cancelled
	s.runs.Capped += times * t.Capped
	if s.jobs == nil {
		s.jobs = make(map[string]*job, len(t.Jobs))
	}
	for i := range t.Jobs {
		added := &t.Jobs[i]
		own := s.jobs[added.ID]
		if own == nil {
			own = &job{ID: added.ID}
			s.jobs[own.ID] = own
		}
		own.Failed += times * added.Failed
		own.Retries += times * added.Retries
		own.Running.add(added.Running, times)
		own.Queued.add(added.Queued, times)
	}
}

// Jobs counts the different jobs that it has seen.
func (s *Sum) Jobs() int { return len(s.jobs) }

// Totals returns the sum.
func (s *Sum) Totals() *Totals {
	t := s.runs
	for _, id := range slices.Sorted(maps.Keys(s.jobs)) {
		if j := s.jobs[id]; len(j.Running.counts) > 0 {
			t.Jobs = append(t.Jobs, *j)
		}
	}
	return &t
}

// Runs counts them.
func (t *Totals) Runs() int64 { return t.Completed.total() + t.Failed + t.Cancelled }

// Report shows the totals, and says whether they leave jobs out.
func (t *Totals) Report() (report spec.WorkflowStats, capped bool) {
	report = spec.WorkflowStats{
		Runs: int(t.Runs()), Completed: int(t.Completed.total()), Failed: int(t.Failed), Cancelled: int(t.Cancelled),
		P50Seconds: t.Completed.percentile(50), P95Seconds: t.Completed.percentile(95), Jobs: []spec.JobStats{},
	}
	if report.Runs > 0 {
		report.SuccessRate = float64(report.Completed) / float64(report.Runs)
	}
	for _, j := range t.Jobs {
		report.Jobs = append(report.Jobs, spec.JobStats{
			ID: j.ID, Runs: int(j.Running.total()), Failed: int(j.Failed), Retries: int(j.Retries),
			P50Seconds: j.Running.percentile(50), P95Seconds: j.Running.percentile(95),
			QueueP50Seconds: j.Queued.percentile(50), QueueP95Seconds: j.Queued.percentile(95),
		})
	}
	slices.SortStableFunc(report.Jobs, func(a, b spec.JobStats) int { return cmp.Compare(b.P50Seconds, a.P50Seconds) })
	report.Jobs = report.Jobs[:min(len(report.Jobs), MaxJobs)]
	return report, t.Capped > 0 || len(t.Jobs) > MaxJobs
}
