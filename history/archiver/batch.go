package archiver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/history/segment"
	"github.com/titan/titan/wire"
)

// A segment takes no more from memory once it has reached one of these. They keep short
// the entry that swaps it in, and the reading of one run.
const (
	maxRuns    = 1000
	maxJobs    = 20_000
	maxBytes   = 8 << 20
	maxRecords = 5000
	// A segment below both of these is merged into the next, which is to write it again.
	smallBytes = 32 << 10
	smallJobs  = 600
)

// logWait is how long a run waits for the logs of a worker that is still there.
const logWait = 24 * time.Hour

// batch is a segment to be.
type batch struct {
	segment.Content
	runs      []batchRun
	replaces  *record.Segment
	schedules []fsm.ArchivedFirings
}

type batchRun struct {
	records *record.ArchivedRun
	stub    record.Stub
	entry   segment.Entry
}

func endedRuns(state *fsm.State, failed bool, due func(int64) bool, now time.Time) *batch {
	b, jobs, bytes := &batch{Content: segment.Content{Kind: record.RunsKind(failed)}}, 0, 0
	for r := range state.EndedRuns(failed) {
		if !due(r.EndedAt) || state.HasLiveService(r) || r.Notifying() {
			continue
		}
		a := state.Export(r)
		if now.Sub(time.Unix(0, r.EndedAt)) < logWait && awaitsLogs(state, a) {
			continue
		}
		b.runs = append(b.runs, batchRun{a, r.Stub(), segment.NewEntry(a)})
		if jobs, bytes = jobs+len(a.Jobs), bytes+r.Load.Bytes; len(b.runs) >= maxRuns || jobs >= maxJobs || bytes >= maxBytes {
			break
		}
	}
	if len(b.runs) == 0 {
		return nil
	}
	return b
}

// awaitsLogs reports whether the worker of an attempt has yet to store the end of its log.
func awaitsLogs(state *fsm.State, a *record.ArchivedRun) bool {
	ended := map[uint64]bool{}
	for i := range a.Logs {
		for span := range a.Logs[i].Spans() {
			ended[span.Fence] = ended[span.Fence] || span.End == span.Size
		}
	}
	for _, j := range a.Jobs {
		for _, attempt := range j.Attempts {
			if attempt.LogEnd <= 1 || ended[attempt.Fence] {
				continue
			}
			if w := state.Worker(attempt.Worker); w != nil && w.JoinedAfter < attempt.Fence && slices.Contains(w.Capabilities, wire.StoresLogs) {
				return true
			}
		}
	}
	return false
}

func auditRecords(state *fsm.State, due func(int64) bool) *batch {
	b := &batch{Content: segment.Content{Kind: record.AuditRecords}}
	for a := range state.OldestAudit() {
		// A trail that is about to be crowded goes on past a record that a clock set late.
		if len(b.Audit) == maxRecords || !due(a.At) && state.UnarchivedAudit() < 2*maxRecords {
			break
		}
		b.Audit = append(b.Audit, a)
	}
	if len(b.Audit) == 0 {
		return nil
	}
	return b
}

func oldFirings(state *fsm.State) *batch {
	b := &batch{Content: segment.Content{Kind: record.Firings}}
	for _, sch := range state.ScanSchedules("", "") {
		taken := fsm.ArchivedFirings{Schedule: sch.Key, Serial: sch.Serial}
		for f := range state.OldFirings(sch) {
			b.Firings, taken.Through = append(b.Firings, segment.Firing{Serial: sch.Serial, Firing: f}), f.Number
			if len(b.Firings) == maxRecords {
				break
			}
		}
		if taken.Through > 0 {
			b.schedules = append(b.schedules, taken)
		}
		if len(b.Firings) == maxRecords {
			break
		}
	}
	if len(b.Firings) == 0 {
		return nil
	}
	return b
}

// absorb adds what is left of the segment that the batch replaces.
func (b *batch) absorb(ctx context.Context, store blob.Getter) error {
	g := b.replaces
	if g == nil {
		return nil
	}
	old, err := segment.ReadCatalog(ctx, store, g)
	if err != nil {
		return err
	}
	b.Audit, b.Firings = append(old.Audit, b.Audit...), append(old.Firings, b.Firings...)
	if !g.Kind.HoldsRuns() {
		return nil
	}
	file, err := segment.Read(ctx, store, g)
	if err != nil {
		return err
	}
	for position, stub := range g.Runs() {
		a, err := file.Run(&stub)
		if err != nil {
			return err
		}
		b.runs = append(b.runs, batchRun{a, stub, old.Runs[position]})
	}
	return nil
}

// sortRuns moves them to Content, in the order in which they are pruned.
func (b *batch) sortRuns() {
	slices.SortFunc(b.runs, func(x, y batchRun) int {
		return cmp.Or(cmp.Compare(x.stub.EndedAt, y.stub.EndedAt), cmp.Compare(x.stub.Number, y.stub.Number))
	})
	for _, r := range b.runs {
		b.Archived, b.Stubs, b.Runs = append(b.Archived, r.records), append(b.Stubs, r.stub), append(b.Runs, r.entry)
	}
}
