package record

import (
	"encoding/binary"
	"encoding/hex"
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

// A server may hold millions of stubs, so they stay packed: that is a quarter of the
// memory, nothing for the collector to follow, and nothing to decode at a restart.
//
// The packed form is where each part ends, as a little-endian uint32, and then the parts: a
// base, and the stubs. The base is the first stub's number and start as varints, and its tenant.
// A stub is stubNumbers varints and then "TENANT ID DIGEST", less what the base has. Neither
// name has a blank.
const stubNumbers = 13

// The flags of a packed stub.
const (
	stubCancelled = 1 << iota
	// stubBinaryDigest stands for digestPrefix, and says that the rest was hexadecimal.
	stubBinaryDigest
)

const digestPrefix = "1:"

// PackStubs returns the stored form of the stubs of ended runs.
func PackStubs(stubs []Stub) string {
	if len(stubs) == 0 {
		return ""
	}
	base, packed := stubs[0], make([]byte, 4*(1+len(stubs)))
	packed = append(binary.AppendVarint(binary.AppendVarint(packed, int64(base.Number)), base.CreatedAt), base.Tenant...)
	binary.LittleEndian.PutUint32(packed, uint32(len(packed)))
	for i, s := range stubs {
		flags := int64(0)
		if s.State == spec.RunCancelled {
			flags |= stubCancelled
		}
		if raw, _ := hex.DecodeString(strings.TrimPrefix(s.Digest, digestPrefix)); digestOf(string(raw)) == s.Digest {
			flags, s.Digest = flags|stubBinaryDigest, string(raw)
		}
		if s.Tenant == base.Tenant {
			s.Tenant = ""
		}
		for _, n := range [stubNumbers]int64{
			int64(s.Number - base.Number), int64(s.Revision), flags, s.CreatedAt - base.CreatedAt, s.EndedAt - s.CreatedAt,
			int64(s.Counts[Completed]), int64(s.Counts[Failed]), int64(s.Counts[Skipped]), int64(s.Counts[Cancelled]),
			int64(s.Dead), int64(s.Bytes), s.Offset, s.Length,
		} {
			packed = binary.AppendVarint(packed, n)
		}
		packed = append(packed, s.Tenant+" "+s.ID+" "+s.Digest...)
		binary.LittleEndian.PutUint32(packed[4*(1+i):], uint32(len(packed)))
	}
	return string(packed)
}

func digestOf(raw string) string {
	return string(hex.AppendEncode(append(make([]byte, 0, 64), digestPrefix...), []byte(raw)))
}

// WellFormed reports whether Gone and the parts of Stubs fit Count, as Has and Stub take
// for granted. It reads no stub, so that a restart stays quick.
func (g *Segment) WellFormed() bool {
	if g.Count <= 0 || g.Gone != nil && len(g.Gone) != (g.Count+7)/8 {
		return false
	} else if !g.Kind.HoldsRuns() {
		return true
	} else if g.Count >= len(g.Stubs)/4 {
		return false
	}
	start := 4 * (1 + g.Count)
	for index := range 1 + g.Count {
		end := g.endOfPart(index)
		if end < start {
			return false
		}
		start = end
	}
	return start == len(g.Stubs)
}

func (g *Segment) endOfPart(index int) int {
	return int(binary.LittleEndian.Uint32([]byte(g.Stubs[4*index : 4*index+4])))
}

// part reads the varints that one begins with, and returns the rest of it.
func (g *Segment) part(index int, numbers []int64) string {
	start := 4 * (1 + g.Count)
	if index > 0 {
		start = g.endOfPart(index - 1)
	}
	packed := g.Stubs[start:g.endOfPart(index)]
	data, read := []byte(packed), 0 // the compiler makes no copy, since it is only read
	for i := range numbers {
		value, size := binary.Varint(data[read:])
		numbers[i], read = value, read+max(size, 0)
	}
	return packed[read:]
}

// Stub returns the one at a position, gone or not. Its names are parts of g.Stubs.
func (g *Segment) Stub(position int) Stub {
	var base [2]int64
	var n [stubNumbers]int64
	tenant, texts := g.part(0, base[:]), g.part(1+position, n[:])
	s := Stub{
		Number: uint64(base[0] + n[0]), Revision: uint64(n[1]), State: spec.RunCompleted, CreatedAt: base[1] + n[3], EndedAt: base[1] + n[3] + n[4],
		Counts: Counts{Completed: int32(n[5]), Failed: int32(n[6]), Skipped: int32(n[7]), Cancelled: int32(n[8])},
		Dead:   int(n[9]), Bytes: int(n[10]), Offset: n[11], Length: n[12],
	}
	if g.Kind == FailedRuns {
		s.State = spec.RunFailed
	} else if n[2]&stubCancelled != 0 {
		s.State = spec.RunCancelled
	}
	s.Tenant, s.ID, _ = strings.Cut(texts, " ")
	s.ID, s.Digest, _ = strings.Cut(s.ID, " ")
	if s.Tenant == "" {
		s.Tenant = tenant
	}
	if n[2]&stubBinaryDigest != 0 {
		s.Digest = digestOf(s.Digest)
	}
	return s
}
