package segment

import (
	"errors"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/history/stats"
)

func frameOf(value any) File {
	out := must(newFrames(nil))
	must(0, out.Encode(value))
	return out.compressor.EncodeAll(out.plain.Bytes(), nil)
}

func TestABlockThatMakesNoSenseIsRefused(t *testing.T) {
	file := frameOf(&storedRun{})
	size := int64(len(file))
	for name, stub := range map[string]record.Stub{
		"without a run": {Length: size}, "before the file": {Offset: -1, Length: 1}, "past the file": {Offset: size, Length: 1 << 30}, "of a negative length": {Offset: 1, Length: -1},
	} {
		if _, err := file.Run(&stub); !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("a block %s: %v", name, err)
		}
	}
	g := &record.Segment{Kind: record.OtherRuns, Count: 1, Stubs: record.PackStubs(make([]record.Stub, 1))}
	if _, err := ReadListed(g, 0, []byte("\x81\xa3run\xc0")); !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("an entry without a run: %v", err)
	}
}

func TestACatalogThatMakesNoSenseIsRefused(t *testing.T) {
	totals := func(ids, packed string) Catalog {
		return Catalog{Runs: []Entry{{Totals: &stats.Totals{IDs: ids, Packed: []byte(packed)}}}}
	}
	for name, c := range map[string]Catalog{
		"no audit record":            {Audit: []*record.Audit{nil}},
		"no firing":                  {Firings: []Firing{{}}},
		"totals that are cut short":  totals("a ", "\x00\x00\x01"),
		"totals that go on":          totals("", "\x00\x00\x01"),
		"a bucket past any duration": totals("", "\xff\xff\xff\xff\xff\xff\xff\xff\x7f\x01\x01"),
	} {
		store, file := &blobtest.Memory{}, frameOf(&c)
		g := &record.Segment{Count: 1, File: blob.Ref{Owner: blob.Owner{Epoch: 1}, Hash: blob.Sum(file), Size: int64(len(file))}}
		must(0, store.Put(t.Context(), g.File.Key(), file))
		if _, err := ReadCatalog(t.Context(), store, g); !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
