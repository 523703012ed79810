// Package segment is the stored form of history.
//
// A segment's file is zstd frames of msgpack, end to end: blocks, and then a catalog. A
// block is one storedRun after another. Small runs share one, and so compress
// together. The state has the offset of each run's block, and of the catalog.
package segment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/history/stats"
)

// Catalog is all that an index needs of a segment. It has one of the three lists.
type Catalog struct {
	// Runs is in the order of the stubs.
	Runs    []Entry         `msgpack:"runs,omitempty"`
	Audit   []*record.Audit `msgpack:"audit,omitempty"`
	Firings []Firing        `msgpack:"firings,omitempty"`
}

// Entry describes a run.
type Entry struct {
	// Listed is for ReadListed. It stays encoded, since each server's index stores it so.
	Listed []byte `msgpack:"listed"`
	// Totals is nil unless its workflow has a name.
	Totals *stats.Totals `msgpack:"totals,omitempty"`
}

// listed has only the fields of a run that a list shows or a search looks at.
type listed struct {
	Run     *record.Run    `msgpack:"run"`
	FanOuts *record.Counts `msgpack:"fan_outs,omitempty"`
}

// NewEntry describes a run that is in memory.
func NewEntry(a *record.ArchivedRun) (e Entry) {
	r := new(*a.Run)
	r.Digest, r.Payload, r.Env, r.Bundles, r.Settings = "", "", nil, nil, nil
	r.Services, r.OnFailure, r.Holds, r.Interventions = nil, nil, nil, nil
	r.OnCancel, r.Outputs, r.Notify, r.Notices = nil, nil, nil, nil
	l := listed{Run: r}
	if r.Load.FanOuts != (record.Counts{}) {
		l.FanOuts = &r.Load.FanOuts
	}
	out := bytes.NewBuffer(make([]byte, 0, 384))
	encoder := msgpack.NewEncoder(out)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(&l); err != nil {
		panic("segment: encode: " + err.Error())
	}
	if e.Listed = out.Bytes(); r.Workflow != "" {
		e.Totals = new(stats.Of(a.Run, a.Jobs))
	}
	return e
}

// ReadListed returns the run at a position, as a list needs it.
func ReadListed(g *record.Segment, position int, data []byte) (*record.Run, error) {
	l := listed{Run: &record.Run{}}
	if err := msgpack.Unmarshal(data, &l); err != nil {
		return nil, damaged(err)
	} else if l.Run == nil {
		return nil, damaged(errNoRun)
	}
	stub := g.Stub(position)
	if l.Run.Counts, l.Run.Dead = stub.Counts, stub.Dead; l.FanOuts != nil {
		l.Run.Load.FanOuts = *l.FanOuts
	}
	return l.Run, nil
}

// Firing is one of the schedule that had a serial.
type Firing struct {
	Serial uint64         `msgpack:"serial,omitempty"`
	Firing *record.Firing `msgpack:"firing"`
}

// decoder cannot fail to be made without options.
var decoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil)
	return d
})

var errNoRun = errors.New("a run's record is missing")

// damaged counts as lost, since the bytes have their hash and so will never read better.
func damaged(err error) error {
	return fmt.Errorf("%w: the segment cannot be decoded: %v", blob.ErrNotFound, err) //nolint:errorlint // An EOF inside must not pass for an end.
}

// ReadCatalog reads only the blobs that hold it.
func ReadCatalog(ctx context.Context, store blob.Getter, g *record.Segment) (*Catalog, error) {
	section := blob.NewSectionReader(ctx, store, g.File, g.Catalog, g.File.Size-g.Catalog)
	defer section.Close()
	frame, err := io.ReadAll(section)
	if err != nil {
		return nil, err
	}
	var c Catalog
	data, err := decoder().DecodeAll(frame, nil)
	if err == nil {
		err = msgpack.Unmarshal(data, &c)
	}
	if err == nil {
		err = c.check(g.Count)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return &c, nil
}

func (c *Catalog) check(count int) error {
	switch {
	case len(c.Runs)+len(c.Audit)+len(c.Firings) != count:
		return errors.New("its catalog has the wrong length")
	case slices.Contains(c.Audit, nil) || slices.ContainsFunc(c.Firings, func(f Firing) bool { return f.Firing == nil }):
		return errors.New("its catalog lacks a record")
	case slices.ContainsFunc(c.Runs, func(e Entry) bool { return e.Totals != nil && !e.Totals.WellFormed() }):
		return errors.New("a run's totals are malformed")
	}
	return nil
}

// File is the bytes of a segment.
type File []byte

// Read returns them.
func Read(ctx context.Context, store blob.Getter, g *record.Segment) (File, error) {
	if g.File.Size <= blob.ChunkBytes {
		return store.Get(ctx, g.File.Key(), nil)
	}
	return blob.ReadAll(ctx, store, g.File)
}

// Run returns the records of one of its runs.
func (f File) Run(stub *record.Stub) (*record.ArchivedRun, error) {
	if stub.Offset < 0 || stub.Length < 0 || stub.Length > int64(len(f))-stub.Offset {
		return nil, damaged(errors.New("a run's block is outside its file"))
	}
	block, err := decoder().DecodeAll(f[stub.Offset:stub.Offset+stub.Length], nil)
	for in := msgpack.NewDecoder(bytes.NewReader(block)); err == nil; {
		var stored storedRun
		if err = in.Decode(&stored); err == nil && stored.Run == nil {
			err = errNoRun
		}
		if err != nil || stored.Run.Number != stub.Number {
			continue
		}
		var a *record.ArchivedRun
		if a, err = stored.unpack(); err == nil {
			return a, nil
		}
	}
	return nil, damaged(err)
}
