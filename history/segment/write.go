package segment

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
)

// blockBytes is the size in memory of the runs after which a block ends.
const blockBytes = 32 << 10

// Content is what a segment is written from. Runs and Stubs go with Catalog.Runs.
type Content struct {
	Kind record.SegmentKind
	Catalog
	Archived []*record.ArchivedRun
	Stubs    []record.Stub
}

// Write stores a segment, and returns its record without a number. It sets where each
// of the stubs' runs is.
func Write(ctx context.Context, store blob.Putter, owner blob.Owner, c *Content) (record.Segment, error) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	file := blob.NewWriter(ctx, store, owner)
	g := c.describe()
	err := c.write(&frames{out: file}, &g)
	if err != nil {
		abandon()
	}
	var closing error
	g.File, closing = file.Close()
	return g, cmp.Or(err, closing)
}

func (c *Content) describe() record.Segment {
	g := record.Segment{Kind: c.Kind, First: math.MaxUint64, Oldest: math.MaxInt64, Newest: math.MinInt64}
	cover := func(number uint64, at int64) {
		g.Count, g.First, g.Last, g.Oldest, g.Newest = g.Count+1, min(g.First, number), max(g.Last, number), min(g.Oldest, at), max(g.Newest, at)
	}
	for i := range c.Stubs {
		cover(c.Stubs[i].Number, c.Stubs[i].CreatedAt)
	}
	for _, a := range c.Audit {
		cover(a.Number, a.At)
	}
	for _, f := range c.Firings {
		cover(f.Firing.Number, f.Firing.FiredAt)
	}
	return g
}

func (c *Content) write(out *frames, g *record.Segment) error {
	for first := 0; first < len(c.Stubs); {
		var block []any
		for bytes := 0; bytes < blockBytes && first+len(block) < len(c.Stubs); {
			bytes += c.Stubs[first+len(block)].Bytes
			block = append(block, c.Archived[first+len(block)])
		}
		offset := out.size
		if err := out.frame(block...); err != nil {
			return err
		}
		for range block {
			c.Stubs[first].Offset, c.Stubs[first].Length = offset, out.size-offset
			first++
		}
	}
	g.Stubs, g.Catalog = record.PackStubs(c.Stubs), out.size
	return out.frame(&c.Catalog)
}

// frames writes one after another, and counts their bytes.
type frames struct {
	out        io.Writer
	size       int64
	compressor *zstd.Encoder
}

func (f *frames) Write(data []byte) (int, error) {
	f.size += int64(len(data))
	return f.out.Write(data)
}

func (f *frames) frame(values ...any) (err error) {
	if f.compressor == nil {
		f.compressor, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
		if err != nil {
			return err
		}
	}
	f.compressor.Reset(f)
	buffered := bufio.NewWriter(f.compressor)
	encoder := msgpack.NewEncoder(buffered)
	encoder.UseCompactInts(true)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	return cmp.Or(buffered.Flush(), f.compressor.Close())
}
