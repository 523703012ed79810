package record

import (
	"encoding/binary"
	"strings"

	"github.com/titan/titan/spec"
)

// Stub is what memory keeps of an archived run: enough to keep its id taken, to count
// its jobs, to prune it and to find it in its segment.
type Stub struct {
	Tenant, ID, Digest string
	Number, Revision   uint64
	State              spec.RunState
	CreatedAt, EndedAt int64
	Counts             Counts
	Dead               int
	// Bytes is what the run takes in memory.
	Bytes int
	// Offset and Length are those of its block in the segment's file.
	Offset, Length int64
}

// Stub returns that of a run in memory.
func (r *Run) Stub() Stub {
	return Stub{
		Tenant: r.Tenant, ID: r.ID, Digest: r.Digest, Number: r.Number, Revision: r.Revision, State: r.State,
		CreatedAt: r.CreatedAt, EndedAt: r.EndedAt, Counts: r.Counts, Dead: r.Dead, Bytes: r.Load.Bytes,
	}
}

// A server may hold millions of stubs, so they stay packed: that is a third of the
// memory, nothing for the collector to follow, and nothing to decode at a restart.
//
// The packed form is where each stub ends, as a little-endian uint32, and then the
// stubs. A stub is stubNumbers varints and then "TENANT ID DIGEST". Neither name has a blank.
const stubNumbers = 13

// PackStubs returns the stored form of the stubs of ended runs.
func PackStubs(stubs []Stub) string {
	packed := make([]byte, 4*len(stubs))
	for i, s := range stubs {
		cancelled := int64(0)
		if s.State == spec.RunCancelled {
			cancelled = 1
		}
		for _, n := range [stubNumbers]int64{
			int64(s.Number), int64(s.Revision), cancelled, s.CreatedAt, s.EndedAt - s.CreatedAt,
			int64(s.Counts[Completed]), int64(s.Counts[Failed]), int64(s.Counts[Skipped]), int64(s.Counts[Cancelled]),
			int64(s.Dead), int64(s.Bytes), s.Offset, s.Length,
		} {
			packed = binary.AppendVarint(packed, n)
		}
		packed = append(packed, s.Tenant+" "+s.ID+" "+s.Digest...)
		binary.LittleEndian.PutUint32(packed[4*i:], uint32(len(packed)))
	}
	return string(packed)
}

// Stub returns the one at a position, gone or not. Its strings are parts of g.Stubs.
func (g *Segment) Stub(position int) Stub {
	end := func(i int) int { return int(binary.LittleEndian.Uint32([]byte(g.Stubs[4*i : 4*i+4]))) }
	start := 4 * g.Count
	if position > 0 {
		start = end(position - 1)
	}
	packed := g.Stubs[start:end(position)]
	numbers, read := []byte(packed), 0 // the compiler makes no copy, since it is only read
	var n [stubNumbers]int64
	for i := range n {
		value, size := binary.Varint(numbers[read:])
		n[i], read = value, read+size
	}
	s := Stub{
		Number: uint64(n[0]), Revision: uint64(n[1]), State: spec.RunCompleted, CreatedAt: n[3], EndedAt: n[3] + n[4],
		Counts: Counts{Completed: int32(n[5]), Failed: int32(n[6]), Skipped: int32(n[7]), Cancelled: int32(n[8])},
		Dead:   int(n[9]), Bytes: int(n[10]), Offset: n[11], Length: n[12],
	}
	if g.Kind == FailedRuns {
		s.State = spec.RunFailed
	} else if n[2] == 1 {
		s.State = spec.RunCancelled
	}
	s.Tenant, s.ID, _ = strings.Cut(packed[read:], " ")
	s.ID, s.Digest, _ = strings.Cut(s.ID, " ")
	return s
}
