package fsm

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// This file keeps the segments of history, and the totals of the runs in them.

// What an archived run and a segment cost beside their stored bytes.
const (
	stubOverhead    = 24
	segmentOverhead = 512
	fileOverhead    = 160
	totalOverhead   = 80
)

// archived holds the totals of the segments.
type archived struct {
	// archivedBytes is what they cost in memory, with all that their runs retain.
	archivedBytes int
	// cachedBytes is the part of that for results in the cache.
	cachedBytes int
	// archivedCounts counts what is left in them, by kind.
	archivedCounts [record.Firings + 1]int
}

// segmentAge orders the segments of runs by the end of their oldest, and the others by number.
type segmentAge struct {
	kind    record.SegmentKind
	at      int64
	segment uint64
}

func (a segmentAge) less(b segmentAge) bool {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.at, b.at), cmp.Compare(a.segment, b.segment)) < 0
}

// SegmentAt returns the segment with a number, or nil.
func (s *State) SegmentAt(number uint64) *record.Segment {
	g, _ := s.segments.Get(number)
	return g
}

// Segments yields them all, newest first.
func (s *State) Segments() iter.Seq[*record.Segment] {
	return func(yield func(*record.Segment) bool) {
		mapTree(s.segments).Reverse(func(_ uint64, g *record.Segment) bool { return yield(g) })
	}
}

// SegmentFiles lists those of the StoredFiles that are segments, in the same order.
func (s *State) SegmentFiles() (files []blob.Ref) {
	for g := range s.Segments() {
		files = append(files, g.File)
	}
	slices.SortFunc(files, blob.Ref.Compare)
	return files
}

// SegmentsRevision changes whenever a segment does.
func (s *State) SegmentsRevision() uint64 { return s.SegmentChanges }

// Archived counts the runs, audit records or firings that the segments of a kind keep.
func (s *State) Archived(kind record.SegmentKind) int { return s.archivedCounts[kind] }

// OldestSegment returns the one of a kind that is pruned next, or nil.
func (s *State) OldestSegment(kind record.SegmentKind) *record.Segment {
	if first, ok := firstFrom(s.segmentAges, segmentAge{kind: kind, at: math.MinInt64}); ok && first.kind == kind {
		return s.SegmentAt(first.segment)
	}
	return nil
}

// hasRun reports whether a tenant's run id is taken.
func (s *State) hasRun(tenant, id string) bool {
	_, _, found := s.Locate(tenant, id)
	return found
}

// replaceSegment is the one way in which the table changes. Either may be nil, and a
// segment with nothing left is dropped. The caller sees to the stubs.
func (s *State) replaceSegment(old, next *record.Segment) {
	if old != nil {
		s.segments.Delete(old.Number)
		s.indexSegment(old, leave)
	}
	if next != nil && next.Left() > 0 {
		s.segments.Set(next.Number, next)
		s.indexSegment(next, enter)
	}
	s.SegmentChanges++
}

func (s *State) indexSegment(g *record.Segment, c change) {
	s.useFile(g.File, c)
	for _, pack := range g.Packs {
		s.useFile(pack, c)
	}
	age := segmentAge{kind: g.Kind, segment: g.Number}
	for _, oldest := range g.Runs() {
		age.at = oldest.EndedAt
		break
	}
	update(s.segmentAges, age, c)
	s.archivedCounts[g.Kind] += int(c) * g.Left()
	s.archivedBytes += int(c) * (segmentOverhead + len(g.Stubs) + len(g.Packs)*fileOverhead + len(g.Totals)*totalOverhead)
	state := spec.RunCompleted
	if g.Kind == record.FailedRuns {
		state = spec.RunFailed
	}
	for _, total := range g.Totals {
		t := s.editTenant(total.Tenant)
		for phase, n := range total.Counts() {
			t.Archived[phase] += int(c) * n
			s.countEnded(state, n, c)
		}
		t.ArchivedDead += int(c) * total.Dead
		s.archivedBytes += int(c) * total.Runs * stubOverhead
	}
}

func (s *State) indexStub(stub *record.Stub, g *record.Segment, position int, c change) {
	update(s.stubIDs, newStubID(stub, g, position), c)
	s.indexUnfinished(stub, g, position, c)
}

func (s *State) indexUnfinished(stub *record.Stub, g *record.Segment, position int, c change) {
	switch {
	case stub.State == spec.RunCompleted:
	case c == enter:
		s.unfinished.Set(stub.Number, record.Location{Segment: g.Number, Position: position})
	default:
		s.unfinished.Delete(stub.Number)
	}
}

// deriveSegments reads no stub of a segment whose runs all completed.
func (s *State) deriveSegments() error {
	segments := s.segments.Values()
	for _, g := range segments {
		if g.Kind < record.OtherRuns || g.Kind > record.Firings || g.Left() == 0 || !g.WellFormed() {
			return fmt.Errorf("segment %d is empty, malformed or of an unknown kind", g.Number)
		}
		s.indexSegment(g, enter)
		if slices.ContainsFunc(g.Totals, func(t record.SegmentTotal) bool { return t.Unfinished > 0 }) {
			for position, stub := range g.Runs() {
				s.indexUnfinished(&stub, g, position, enter)
			}
		}
	}
	s.loadedIDs = idsOf(segments, s.Archived(record.OtherRuns)+s.Archived(record.FailedRuns))
	for _, kept := range s.retained.Values() {
		for _, hash := range kept.Bundles {
			if s.BundleOf(record.TenantOf(kept.Key), hash) == nil {
				return fmt.Errorf("archived run %s: its shipped files %s are missing", kept.Key, hash)
			}
		}
		s.indexRetained(kept, enter)
	}
	return nil
}

// checkSegments finds a run that is in two places, and what is retained for none.
func (s *State) checkSegments() error {
	numbers := map[uint64]bool{}
	for g := range s.Segments() {
		if !slices.Equal(g.Totals, g.Tally()) {
			return fmt.Errorf("the totals of segment %d do not add up", g.Number)
		}
		for position, stub := range g.Runs() {
			_, at, _ := s.Locate(stub.Tenant, stub.ID)
			if at != (record.Location{Segment: g.Number, Position: position}) || numbers[stub.Number] || s.RunAt(stub.Number) != nil {
				return fmt.Errorf("run %s is in segment %d, and elsewhere too", stub.ID, g.Number)
			}
			numbers[stub.Number] = true
		}
	}
	for _, kept := range s.retained.Values() {
		if !numbers[kept.Run] {
			return fmt.Errorf("run %s retains files or results, and is not archived", kept.Key)
		}
	}
	return nil
}
