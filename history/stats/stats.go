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
	"github.com/titan/titan/history/packed"
	"github.com/titan/titan/spec"
)

// MaxJobs is how many different jobs of one run are counted, and how many a report lists.
const MaxJobs = 1000

// Totals are those of any number of runs. Segments store one for each run.
type Totals struct {
	Failed    int64 `msgpack:"failed,omitempty"`
	Cancelled int64 `msgpack:"cancelled,omitempty"`
	// Capped counts the runs that had over MaxJobs.
	Capped int64 `msgpack:"capped,omitempty"`
	// IDs has that of each job, and a blank after it.
	IDs string `msgpack:"ids,omitempty"`
	// Packed is the histogram of how long the completed runs took, and then each job of IDs.
	Packed []byte `msgpack:"packed"`
}

// WellFormed reports whether Packed has what IDs calls for, as all else here takes for granted.
func (t *Totals) WellFormed() bool {
	in := packed.NewReader(t.Packed)
	skipHistogram(in)
	for range strings.FieldsSeq(t.IDs) {
		in.Uint() // failed
		in.Uint() // retries
		skipHistogram(in)
		skipHistogram(in)
	}
	return in.Done()
}

type job struct {
	failed, retries int64
	running, queued histogram
}

func (j *job) observe(last *record.Attempt) {
	if last.Outcome != spec.OutcomeCompleted {
		j.failed++
	}
	j.retries += int64(last.Number - 1)
	j.running.observe(time.Duration(last.EndedAt - last.StartedAt))
	j.queued.observe(last.Queued)
}

func (j *job) add(in *packed.Reader, times int64) {
	j.failed += times * int64(in.Uint())
	j.retries += times * int64(in.Uint())
	j.running.add(in, times)
	j.queued.add(in, times)
}

func (j *job) reset() {
	j.failed, j.retries = 0, 0
	j.running.reset()
	j.queued.reset()
}

// packer makes the IDs and Packed of Totals.
type packer struct {
	ids     strings.Builder
	numbers packed.Writer
}

func (p *packer) add(id string, j *job) {
	p.ids.WriteString(id)
	p.ids.WriteByte(' ')
	p.numbers.Uint(uint64(j.failed))
	p.numbers.Uint(uint64(j.retries))
	j.running.pack(&p.numbers)
	j.queued.pack(&p.numbers)
}

func (p *packer) addAll(jobs map[string]*job) {
	for _, id := range slices.Sorted(maps.Keys(jobs)) {
		if jobs[id].running.total() != 0 {
			p.add(id, jobs[id])
		}
	}
}

// Of returns the totals of one ended run.
func Of(r *record.Run, jobs []*record.Job) Totals {
	var t Totals
	var completed histogram
	switch r.State {
	case spec.RunCompleted:
		completed.observe(time.Duration(r.EndedAt - r.CreatedAt))
	case spec.RunFailed:
		t.Failed = 1
	default:
		t.Cancelled = 1
	}
	p := packer{numbers: make(packed.Writer, 0, 4+10*min(len(jobs), MaxJobs))}
	p.ids.Grow(16 * min(len(jobs), MaxJobs))
	completed.pack(&p.numbers)
	var single job
	// Only the items of a fan-out share an id.
	fanOuts, counted := map[string]*job{}, 0
	for _, j := range jobs {
		a := j.LastAttempt()
		if a == nil || a.Number <= j.Details().ResetAfter || j.Settings.Type == spec.TypeService ||
			a.Outcome != spec.OutcomeCompleted && a.Outcome != spec.OutcomeFailed && a.Outcome != spec.OutcomeTimeout {
			continue
		}
		switch id, _, isItem := strings.Cut(j.ID, "@"); {
		case isItem && fanOuts[id] != nil:
			fanOuts[id].observe(a)
		case counted == MaxJobs:
			t.Capped = 1
		case isItem:
			fanOuts[id], counted = &job{}, counted+1
			fanOuts[id].observe(a)
		default:
			single.reset()
			single.observe(a)
			p.add(id, &single)
			counted++
		}
	}
	p.addAll(fanOuts)
	t.IDs, t.Packed = p.ids.String(), p.numbers
	return t
}

// Sum adds totals up. Its zero value is empty.
type Sum struct {
	completed                 histogram
	failed, cancelled, capped int64
	jobs                      map[string]*job
	// last holds the jobs of lastIDs. The next run of a workflow mostly has the same.
	last    []*job
	lastIDs string
}

// Add adds t so many times, which may be -1.
func (s *Sum) Add(t *Totals, times int64) {
	in := packed.NewReader(t.Packed)
	s.completed.add(in, times)
	s.failed += times * t.Failed
	s.cancelled += times * t.Cancelled
	s.capped += times * t.Capped
	for _, j := range s.jobsOf(t.IDs) {
		j.add(in, times)
	}
}

func (s *Sum) jobsOf(ids string) []*job {
	if ids == s.lastIDs {
		return s.last
	}
	s.lastIDs, s.last = ids, s.last[:0]
	for id := range strings.FieldsSeq(ids) {
		s.last = append(s.last, s.job(id))
	}
	return s.last
}

func (s *Sum) job(id string) *job {
	j := s.jobs[id]
	if j == nil {
		if j = (&job{}); s.jobs == nil {
			s.jobs = map[string]*job{}
		}
		s.jobs[strings.Clone(id)] = j
	}
	return j
}

// Merge adds another, in which more may have been subtracted than added.
func (s *Sum) Merge(other *Sum) {
	s.completed.merge(&other.completed)
	s.failed += other.failed
	s.cancelled += other.cancelled
	s.capped += other.capped
	for id, added := range other.jobs {
		j := s.job(id)
		j.failed += added.failed
		j.retries += added.retries
		j.running.merge(&added.running)
		j.queued.merge(&added.queued)
	}
}

// Jobs counts the different jobs that it has seen.
func (s *Sum) Jobs() int { return len(s.jobs) }

// Totals returns the sum, with its jobs in order of id.
func (s *Sum) Totals() *Totals {
	var p packer
	s.completed.pack(&p.numbers)
	p.addAll(s.jobs)
	return &Totals{Failed: s.failed, Cancelled: s.cancelled, Capped: s.capped, IDs: p.ids.String(), Packed: p.numbers}
}

// Runs counts them.
func (t *Totals) Runs() int64 {
	var completed histogram
	completed.add(packed.NewReader(t.Packed), 1)
	return completed.total() + t.Failed + t.Cancelled
}

// Jobs counts those that ran.
func (t *Totals) Jobs() int { return strings.Count(t.IDs, " ") }

// Report shows the totals, and says whether they leave jobs out.
func (t *Totals) Report() (report spec.WorkflowStats, capped bool) {
	in := packed.NewReader(t.Packed)
	var completed histogram
	completed.add(in, 1)
	report = spec.WorkflowStats{
		Runs: int(t.Runs()), Completed: int(completed.total()), Failed: int(t.Failed), Cancelled: int(t.Cancelled),
		P50Seconds: completed.percentile(50), P95Seconds: completed.percentile(95), Jobs: []spec.JobStats{},
	}
	if report.Runs > 0 {
		report.SuccessRate = float64(report.Completed) / float64(report.Runs)
	}
	var j job
	for id := range strings.FieldsSeq(t.IDs) {
		j.reset()
		j.add(in, 1)
		report.Jobs = append(report.Jobs, spec.JobStats{
			ID: id, Runs: int(j.running.total()), Failed: int(j.failed), Retries: int(j.retries),
			P50Seconds: j.running.percentile(50), P95Seconds: j.running.percentile(95),
			QueueP50Seconds: j.queued.percentile(50), QueueP95Seconds: j.queued.percentile(95),
		})
	}
	slices.SortStableFunc(report.Jobs, func(a, b spec.JobStats) int { return cmp.Compare(b.P50Seconds, a.P50Seconds) })
	report.Jobs = report.Jobs[:min(len(report.Jobs), MaxJobs)]
	return report, t.Capped > 0 || t.Jobs() > MaxJobs
}
