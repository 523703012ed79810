package fsm

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

func TestASnapshotWithMalformedStubsIsRefused(t *testing.T) {
	stubs := record.PackStubs([]record.Stub{{Tenant: "t", ID: "a", Number: 1}, {Tenant: "t", ID: "b", Number: 2}})
	segments := []record.Segment{{Count: 3, Stubs: stubs}, {Count: -1}, {Count: 2, Stubs: "\xff" + stubs[1:]}, {Count: 2, Stubs: stubs, Gone: []byte{0, 0}}}
	for length := range stubs {
		segments = append(segments, record.Segment{Count: 2, Stubs: stubs[:length]})
	}
	for _, g := range segments {
		s := New()
		s.Format, g.Number, g.Kind = Format, 1, record.OtherRuns
		s.segments.Set(g.Number, &g)
		var snapshot bytes.Buffer
		check(t, s.WriteSnapshot(&snapshot))
		if _, err := ReadSnapshot(&snapshot); err == nil {
			t.Errorf("%+v was taken", g)
		}
	}
}

// BenchmarkReadStubs reads a snapshot with 100,000 archived runs, as a restart does.
func BenchmarkReadStubs(b *testing.B) {
	s := New()
	s.Format = Format
	for segment := range uint64(2000) {
		stubs := make([]record.Stub, 50)
		for i := range stubs {
			n := segment*50 + uint64(i) + 1
			stubs[i] = record.Stub{
				Tenant: "default", ID: fmt.Sprintf("%016x", n*0x9e3779b97f4a7c15), Digest: fmt.Sprintf("1:%032x", n), Number: n, State: spec.RunCompleted,
				CreatedAt: testEpoch.UnixNano(), EndedAt: testEpoch.UnixNano() + 1e9, Counts: record.Counts{record.Completed: 100},
			}
		}
		file := blob.Ref{Owner: s.NewUpload(segment), Size: 1}
		(&addSegment{Segment: record.Segment{Kind: record.OtherRuns, File: file, Count: len(stubs), Stubs: record.PackStubs(stubs)}}).apply(s)
	}
	var snapshot bytes.Buffer
	mustEncode(s.WriteSnapshot(&snapshot))
	for b.Loop() {
		must(ReadSnapshot(bytes.NewReader(snapshot.Bytes())))
	}
}
