package fsm

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// This file keeps the segments of history, and finds the stubs in them.

// What an archived run and a segment cost beside their stored bytes.
const (
	stubOverhead    = 24
	segmentOverhead = 512
	fileOverhead    = 160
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

// stubID finds a stub by the hash of its run's id, which costs less than the id.
type stubID struct {
	hash uint64
	// location is the segment's number, and then 16 bits of position.
	location uint64
}

func (a stubID) less(b stubID) bool {
	return a.hash < b.hash || a.hash == b.hash && a.location < b.location
}

// stubSeed differs between servers. It orders an index only, and decides nothing.
var stubSeed = maphash.MakeSeed()

func hashID(tenant, id string) uint64 { return maphash.Comparable(stubSeed, [2]string{tenant, id}) }

func newStubID(stub *record.Stub, g *record.Segment, position int) stubID {
	return stubID{hash: hashID(stub.Tenant, stub.ID), location: g.Number<<16 | uint64(position)}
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

// Locate finds a tenant's run, in memory or archived.
func (s *State) Locate(tenant, id string) (stub record.Stub, at record.Location, found bool) {
	if r := s.RunByID(tenant, id); r != nil {
		return r.Stub(), at, true
	}
	hash := hashID(tenant, id)
	setTree(s.stubIDs).Ascend(stubID{hash: hash}, func(e stubID) bool {
		if e.hash != hash {
			return false
		}
		at = record.Location{Segment: e.location >> 16, Position: int(uint16(e.location))}
		stub = s.SegmentAt(at.Segment).Stub(at.Position)
		found = stub.Tenant == tenant && stub.ID == id
		return !found
	})
	if !found {
		return record.Stub{}, record.Location{}, false
	}
	return stub, at, true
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
	s.archivedBytes += int(c) * (segmentOverhead + len(g.Stubs) + len(g.Packs)*fileOverhead)
}

func (s *State) indexStub(stub *record.Stub, g *record.Segment, position int, c change) {
	update(s.stubIDs, newStubID(stub, g, position), c)
	s.countStub(stub, record.Location{Segment: g.Number, Position: position}, c)
}

func (s *State) countStub(stub *record.Stub, at record.Location, c change) {
	t := s.editTenant(stub.Tenant)
	for phase, n := range stub.Counts {
		t.Archived[phase] += int(c) * int(n)
	}
	t.ArchivedDead += int(c) * stub.Dead
	s.archivedBytes += int(c) * stubOverhead
	s.countEnded(stub.State, stub.Counts.Total(), c)
	if stub.State == spec.RunCompleted {
		return
	}
	if c == enter {
		s.unfinished.Set(stub.Number, at)
	} else {
		s.unfinished.Delete(stub.Number)
	}
}

func (s *State) deriveSegments() error {
	total := 0
	for g := range s.Segments() {
		if g.Kind.HoldsRuns() {
			total += g.Count
		}
	}
	ids := make([]stubID, 0, total)
	for _, g := range s.segments.Values() {
		if g.Kind < record.OtherRuns || g.Kind > record.Firings || g.Left() == 0 {
			return fmt.Errorf("segment %d is empty, or of an unknown kind", g.Number)
		}
		s.indexSegment(g, enter)
		for position, stub := range g.Runs() {
			ids = append(ids, newStubID(&stub, g, position))
			s.countStub(&stub, record.Location{Segment: g.Number, Position: position}, enter)
		}
	}
	// In order, they are appended to the tree, which is several times as fast.
	for _, id := range sortByHash(ids) {
		s.stubIDs.Load(id)
	}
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

// sortByHash takes linear time, since hashes are spread evenly. A restart waits for it.
func sortByHash(ids []stubID) []stubID {
	shift := 64 - bits.Len(uint(len(ids)))
	next := make([]int32, 1<<(64-shift)+1)
	for _, id := range ids {
		next[id.hash>>shift+1]++
	}
	for bucket := 1; bucket < len(next); bucket++ {
		next[bucket] += next[bucket-1]
	}
	sorted := make([]stubID, len(ids))
	for _, id := range ids {
		sorted[next[id.hash>>shift]] = id
		next[id.hash>>shift]++
	}
	for i := range sorted {
		for ; i > 0 && sorted[i].less(sorted[i-1]); i-- {
			sorted[i], sorted[i-1] = sorted[i-1], sorted[i]
		}
	}
	return sorted
}

// checkSegments finds a run that is in two places, and what is retained for none.
func (s *State) checkSegments() error {
	numbers := map[uint64]bool{}
	for g := range s.Segments() {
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
