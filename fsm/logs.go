package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
)

// This file keeps track of which packs hold which logs. The records belong to runs and
// stand apart from jobs, so that a pack edits no job. A replica's are those of its hidden
// run until that goes, and then those of the service job's run.

// logOverhead is what a record costs beside its group, with its share of the pack's count.
const logOverhead = 192

// maxLogSpans stops a worker that does not merge its spans. One that does stays far below.
const maxLogSpans = 1 << 15

// logLess puts a run's groups after its single spans, so that a search among either
// never walks through the other.
func logLess(a, b *record.Log) bool {
	switch {
	case a.Run != b.Run:
		return a.Run < b.Run
	case a.Grouped() != b.Grouped():
		return b.Grouped()
	case a.Fence != b.Fence:
		return a.Fence < b.Fence
	}
	return a.Start < b.Start
}

// logsFrom returns the records from pivot on, for as long as they are wanted.
func (s *State) logsFrom(pivot *record.Log, wanted func(*record.Log) bool) (logs []*record.Log) {
	setTree(s.logs).Ascend(pivot, func(l *record.Log) bool {
		more := l.Run == pivot.Run && wanted(l)
		if more {
			logs = append(logs, l)
		}
		return more
	})
	return logs
}

func (s *State) singleLogs(run, fence uint64) []*record.Log {
	return s.logsFrom(&record.Log{Run: run, Fence: fence}, func(l *record.Log) bool { return l.Fence == fence && !l.Grouped() })
}

// logGroup returns the group that has an attempt, or nil, and the attempt's span.
func (s *State) logGroup(run, fence uint64) (*record.Log, record.Log) {
	pivot := &record.Log{Run: run, Fence: fence - fence%format.LogGroupFences, Group: []byte{0}}
	for _, group := range s.logsFrom(pivot, func(l *record.Log) bool { return l.Fence <= fence }) {
		for span := range group.Spans() {
			if span.Fence == fence {
				return group, span
			}
		}
	}
	return nil, record.Log{}
}

// LogSpans returns those of an attempt of a run, in order of start. They may overlap.
func (s *State) LogSpans(run, fence uint64) (spans []record.Log) {
	for _, l := range s.singleLogs(run, fence) {
		spans = append(spans, *l)
	}
	if len(spans) == 0 {
		if group, span := s.logGroup(run, fence); group != nil {
			return []record.Log{span}
		}
	}
	return spans
}

// JobLogSpans is LogSpans for an attempt that a job lists, which may be a replica's.
func (s *State) JobLogSpans(r *record.Run, j *record.Job, fence uint64) []record.Log {
	spans := s.LogSpans(r.Number, fence)
	if len(spans) > 0 {
		return spans
	}
	// After a retry, neither the job nor the service's name leads to replicas that live on.
	key := serviceKey(r, j)
	setTree(s.hiddenRuns).Ascend(runInGroup{group: key}, func(hidden runInGroup) bool {
		if hidden.group == key {
			spans = s.LogSpans(hidden.run, fence)
		}
		return hidden.group == key && len(spans) == 0
	})
	return spans
}

// AttemptIn returns an attempt that a run still lists, or nil. The replicas of a hidden
// run all go by their service job's id.
func (s *State) AttemptIn(r *record.Run, job string, fence uint64) *record.Attempt {
	if r.Hidden() {
		for replica := range s.JobsOf(r) {
			if a := replica.AttemptWith(fence); a != nil {
				return a
			}
		}
	} else if j := s.JobByID(r, job); j != nil {
		return j.AttemptWith(fence)
	}
	return nil
}

// storeLogs records what one pack holds. Its records leave their Pack out.
type storeLogs struct {
	Pack blob.Ref     `msgpack:"pack"`
	Logs []record.Log `msgpack:"logs"`
}

func (*storeLogs) kind() string { return "store-logs" }

// StoreLogs records the spans of a pack, but for those that are no news. The caller has
// made sure that each is of an attempt that its run lists. It returns false if the pack's
// upload has closed.
func (d *Draft) StoreLogs(pack blob.Ref, spans []record.Log) bool {
	d.Open()
	if !d.state.acceptsPack(pack) {
		return false
	}
	slices.SortFunc(spans, func(a, b record.Log) int { return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Fence, b.Fence)) })
	spans = slices.CompactFunc(spans, func(a, b record.Log) bool { return a.Run == b.Run && a.Fence == b.Fence })
	c := &storeLogs{Pack: pack}
	var whole []record.Log
	for _, span := range spans {
		switch {
		case !d.state.isNewSpan(&span):
		case span.Whole():
			whole = append(whole, span)
		default:
			c.Logs = append(c.Logs, span)
		}
	}
	for len(whole) > 0 {
		n := 1
		for n < len(whole) && whole[n].Run == whole[0].Run && whole[n].Fence/format.LogGroupFences == whole[0].Fence/format.LogGroupFences {
			n++
		}
		c.Logs, whole = append(c.Logs, record.GroupLogs(whole[:n])), whole[n:]
	}
	if len(c.Logs) > 0 {
		d.Do(c)
	}
	return true
}

func (s *State) acceptsPack(pack blob.Ref) bool {
	return pack.Size > 0 && pack.Size <= blob.ChunkBytes && s.acceptsUpload(pack.Owner)
}

// isNewSpan is false for a span that is sent again, and for one that makes no sense.
func (s *State) isNewSpan(span *record.Log) bool {
	if span.Start < 0 || span.Start >= span.End || span.Size != 0 && span.Size < span.End || span.Head < 0 || span.Head > span.Resume {
		return false
	}
	known := s.LogSpans(span.Run, span.Fence)
	return len(known) < maxLogSpans && !slices.ContainsFunc(known, func(old record.Log) bool {
		covered := old.Start <= span.Start && span.End <= old.End
		return old.Whole() || covered && (span.Size == old.Size || span.Size == 0 || span.Start == old.Start && span.End < old.End)
	})
}

func (c *storeLogs) apply(s *State) {
	if !s.acceptsUpload(c.Pack.Owner) {
		return
	}
	for _, l := range c.Logs {
		if l.Pack = c.Pack; s.RunAt(l.Run) != nil {
			s.addLog(s.editRun(l.Run), &l)
		}
	}
}

// addLog puts a record in the place of those that it covers.
func (s *State) addLog(r *record.Run, l *record.Log) {
	for span := range l.Spans() {
		for _, old := range s.singleLogs(l.Run, span.Fence) {
			covered := span.Start <= old.Start && old.End <= span.End
			if covered || l.Grouped() || old.Start == span.Start || span.Head <= old.Start && old.End <= span.Resume {
				s.keepLog(r, old, leave)
			}
		}
	}
	s.keepLog(r, l, enter)
}

// keepLog adds a record to, or removes it from, a run that may be changed.
func (s *State) keepLog(r *record.Run, l *record.Log, c change) {
	update(s.logs, l, c)
	s.indexLog(r, l, c)
}

func (s *State) indexLog(r *record.Run, l *record.Log, c change) {
	s.useFile(l.Pack, c)
	size := int(c) * (logOverhead + len(l.Group))
	s.grow(r, size)
	if r.State.Ended() {
		s.countAsEnded(r, size)
	}
}

// addAttempt also drops the log of the attempt that the new one pushes out.
func (s *State) addAttempt(r *record.Run, j *record.Job, a record.Attempt) {
	if len(j.Attempts) == format.KeptAttempts {
		s.dropLog(r, j.Attempts[0].Fence)
	}
	j.AddAttempt(a)
}

// dropLog is for an attempt that its run no longer lists.
func (s *State) dropLog(r *record.Run, fence uint64) {
	logs := s.singleLogs(r.Number, fence)
	if group, _ := s.logGroup(r.Number, fence); group != nil {
		logs = append(logs, group)
	}
	s.dropSpans(r, logs, func(other uint64) bool { return other == fence })
}

// dropJobLogs is for jobs that leave a run which stays.
func (s *State) dropJobLogs(r *record.Run, jobs ...*record.Job) {
	fences := map[uint64]bool{}
	for _, j := range jobs {
		for _, a := range j.Attempts {
			fences[a.Fence] = true
		}
	}
	if len(fences) > 0 {
		s.dropSpans(r, s.runLogs(r), func(fence uint64) bool { return fences[fence] })
	}
}

func (s *State) dropSpans(r *record.Run, logs []*record.Log, dropped func(fence uint64) bool) {
	for _, l := range logs {
		all := slices.Collect(l.Spans())
		rest := slices.DeleteFunc(all, func(span record.Log) bool { return dropped(span.Fence) })
		if len(rest) == len(all) {
			continue
		}
		if s.keepLog(r, l, leave); len(rest) > 0 {
			s.keepLog(r, new(record.GroupLogs(rest)), enter)
		}
	}
}

func (s *State) runLogs(r *record.Run) []*record.Log {
	return s.logsFrom(&record.Log{Run: r.Number}, func(*record.Log) bool { return true })
}

func (s *State) dropRunLogs(r *record.Run) {
	for _, l := range s.runLogs(r) {
		s.keepLog(r, l, leave)
	}
}

// inheritLogs gives a service job's run the logs of those replicas' attempts that the
// job lists, before their hidden run goes.
func (s *State) inheritLogs(hidden *record.Run) {
	owner, ok := s.jobs.Get(hidden.Parent.Job)
	if !ok {
		return
	}
	for _, a := range owner.Attempts {
		spans := s.LogSpans(hidden.Number, a.Fence)
		if len(spans) == 0 {
			continue
		}
		r := s.editRun(owner.Key.Run())
		// A worker may have named this run for some. A record that another overwrote would stay counted.
		s.dropLog(r, a.Fence)
		for _, span := range spans {
			span.Run = r.Number
			s.keepLog(r, &span, enter)
		}
	}
}

func (s *State) deriveLogs() error {
	for _, l := range s.logs.Items() {
		r := s.RunAt(l.Run)
		if r == nil {
			return fmt.Errorf("the log of attempt %d belongs to no run", l.Fence)
		}
		s.indexLog(r, l, enter)
	}
	return nil
}

// checkLogs finds a record that no reader could get to, and that would only keep its pack.
func (s *State) checkLogs() error {
	type attempt struct{ run, fence uint64 }
	listed := map[attempt]bool{}
	for j := range s.jobs.All() {
		for _, a := range j.Attempts {
			listed[attempt{j.Key.Run(), a.Fence}] = true
		}
	}
	for _, l := range s.logs.Items() {
		for span := range l.Spans() {
			found := slices.ContainsFunc(s.LogSpans(span.Run, span.Fence), func(other record.Log) bool {
				return other.Pack == span.Pack && other.Start == span.Start
			})
			if !found || !listed[attempt{span.Run, span.Fence}] || span.Start >= span.End || span.Pack.IsZero() {
				return fmt.Errorf("run %d has a log of attempt %d that cannot be read", span.Run, span.Fence)
			}
		}
	}
	return nil
}
