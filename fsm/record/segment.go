package record

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/titan/titan/blob"
)

// SegmentKind says what a segment holds. Each kind is kept for a time of its own.
type SegmentKind uint8

// Snapshots hold these numbers.
const (
	// OtherRuns completed or were cancelled.
	OtherRuns    SegmentKind = 1
	FailedRuns   SegmentKind = 2
	AuditRecords SegmentKind = 3
	Firings      SegmentKind = 4
)

// HoldsRuns reports whether segments of the kind have stubs.
func (k SegmentKind) HoldsRuns() bool { return k == OtherRuns || k == FailedRuns }

// RunsKind returns the kind for runs that failed, or for the rest.
func RunsKind(failed bool) SegmentKind {
	if failed {
		return FailedRuns
	}
	return OtherRuns
}

// Segment refers to a stored file of history. It is replaced, never changed, and only
// Gone and Stale differ between its versions.
type Segment struct {
	// Number is never used again.
	Number uint64      `msgpack:"number"`
	Kind   SegmentKind `msgpack:"kind"`
	File   blob.Ref    `msgpack:"file"`
	// Catalog is the offset of the file's last part, which is all that the index reads.
	Catalog int64 `msgpack:"catalog,omitempty"`
	// Packs hold copies of the small packs that its runs' logs were in.
	Packs []blob.Ref `msgpack:"packs,omitempty"`
	// Count is how many runs, audit records or firings the file holds. First and Last
	// bound their numbers, and Oldest and Newest the times at which they began.
	Count  int    `msgpack:"count"`
	First  uint64 `msgpack:"first,omitempty"`
	Last   uint64 `msgpack:"last,omitempty"`
	Oldest int64  `msgpack:"oldest"`
	Newest int64  `msgpack:"newest"`
	// Stubs comes from PackStubs, in the order in which the runs ended.
	Stubs string `msgpack:"stubs,omitempty"`
	// Gone has a bit for each run that is no longer kept here.
	Gone []byte `msgpack:"gone,omitempty"`
	// Stale says that the file has a run which was deleted or brought back, and is to
	// be written again without it.
	Stale bool `msgpack:"stale,omitempty"`
}

// Has reports whether the run at a position is still kept here.
func (g *Segment) Has(position int) bool {
	return position >= 0 && position < g.Count && (g.Gone == nil || g.Gone[position/8]&(1<<(position%8)) == 0)
}

// Left counts what is still kept here.
func (g *Segment) Left() int {
	left := g.Count
	for _, b := range g.Gone {
		left -= bits.OnesCount8(b)
	}
	return left
}

// Without returns the segment less the run at a position.
func (g *Segment) Without(position int) *Segment {
	next := *g
	if next.Gone = slices.Clone(g.Gone); next.Gone == nil {
		next.Gone = make([]byte, (g.Count+7)/8)
	}
	next.Gone[position/8] |= 1 << (position % 8)
	return &next
}

// Runs yields those that are still kept here, each with its position.
func (g *Segment) Runs() iter.Seq2[int, Stub] {
	return func(yield func(int, Stub) bool) {
		for position := 0; position < g.Count && g.Kind.HoldsRuns(); position++ {
			if g.Has(position) && !yield(position, g.Stub(position)) {
				return
			}
		}
	}
}

// Location says where an archived run is. The zero value is for a run in memory.
type Location struct {
	Segment  uint64 `msgpack:"segment"`
	Position int    `msgpack:"position"`
}
