// Package logread reads an attempt's log from the store in the chunks that its worker
// would give, and filters the lines of a log from either source.
package logread

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// Stored is what the servers have of one log: its spans in the store, and its tail in the
// state. It is not safe for concurrent use.
type Stored struct {
	// Damaged says that a read has found a pack to be lost.
	Damaged bool

	packs *Packs
	fence uint64
	spans []record.Log
	tail  logpack.Piece
	// end is as far as the log is known to go, and ended says that it goes no further.
	end     int64
	ended   bool
	dropped stretch
}

type stretch struct{ start, end int64 }

// NewStored takes an attempt and its spans, in order of start.
func NewStored(packs *Packs, a record.Attempt, spans []record.Log) *Stored {
	s := &Stored{packs: packs, fence: a.Fence, spans: spans}
	if a.LogEnd > 0 {
		s.end, s.ended = a.LogEnd-1, a.Outcome != spec.OutcomeLost
		if a.Exit != nil && int64(len(a.Exit.Tail)) <= s.end {
			s.tail = logpack.Piece{Offset: s.end - int64(len(a.Exit.Tail)), Data: []byte(a.Exit.Tail)}
		}
	}
	for _, span := range spans {
		s.end, s.ended = max(s.end, span.End, span.Size), s.ended || span.Size > 0
		if span.Resume > s.dropped.end {
			s.dropped = stretch{span.Head, span.Resume}
		}
	}
	return s
}

// End returns how far the log is known to go, and whether it is known to end there.
func (s *Stored) End() (offset int64, ended bool) { return s.end, s.ended }

// Whole reports whether the store has all that the worker ever will.
func (s *Stored) Whole() bool {
	var at int64
	for _, span := range s.spans {
		if at >= s.dropped.start {
			at = max(at, s.dropped.end)
		}
		if span.Start <= at {
			at = max(at, span.End)
		}
	}
	return s.ended && at >= s.end
}

// readable returns the stretches that there are bytes for, in order.
func (s *Stored) readable() (joined []stretch) {
	var all []stretch
	add := func(start, end int64) {
		all = append(all, stretch{start, min(end, s.dropped.start)}, stretch{max(start, s.dropped.end), end})
	}
	add(s.tail.Offset, s.tail.End())
	for _, span := range s.spans {
		add(span.Start, span.End)
	}
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Compare(a.start, b.start) })
	for _, next := range all {
		switch last := len(joined) - 1; {
		case next.start >= next.end:
		case last >= 0 && next.start <= joined[last].end:
			joined[last].end = max(joined[last].end, next.end)
		default:
			joined = append(joined, next)
		}
	}
	return joined
}

var errSpanLost = errors.New("a span is lost")

// Read answers a request without waiting. The chunk is Done when the servers have no more,
// and then also Gone unless the log is known to end there. An error means that the store
// cannot be reached just now.
func (s *Stored) Read(ctx context.Context, request wire.LogRequest) (wire.LogChunk, error) {
	for {
		if chunk, err := s.read(ctx, request); !errors.Is(err, errSpanLost) {
			return chunk, err
		}
	}
}

func (s *Stored) read(ctx context.Context, request wire.LogRequest) (chunk wire.LogChunk, err error) {
	stretches := s.readable()
	if chunk.Next = request.Offset; request.Lines > 0 {
		if chunk.Next, err = s.lastLines(ctx, stretches, request.Lines); err != nil {
			return chunk, err
		}
	}
	i := slices.IndexFunc(stretches, func(r stretch) bool { return r.end > chunk.Next })
	if i >= 0 {
		if start := stretches[i].start; start > chunk.Next {
			note := logpack.MissingNote
			if s.dropped.start <= chunk.Next && start <= s.dropped.end {
				note = logpack.DroppedNote
			}
			chunk.Data, chunk.Next, chunk.Truncated = note(start-chunk.Next), start, true
		}
		var times logpack.Times
		for end := min(stretches[i].end, chunk.Next+int64(wire.MaxChunkBytes-len(chunk.Data))); chunk.Next < end; {
			piece, err := s.pieceAt(ctx, chunk.Next)
			if err != nil {
				return chunk, err
			}
			piece = piece.Cut(chunk.Next, end)
			chunk.Data, chunk.Next, times = append(chunk.Data, piece.Data...), piece.End(), append(times, piece.Times...)
		}
		if request.Times {
			chunk.Times = times.Encode()
		}
	}
	chunk.Done = i < 0 || chunk.Next == stretches[len(stretches)-1].end
	chunk.Gone = chunk.Done && (!s.ended || chunk.Next < s.end)
	return chunk, nil
}

func (s *Stored) lastLines(ctx context.Context, stretches []stretch, lines int) (int64, error) {
	if len(stretches) == 0 {
		return 0, nil
	}
	last, gap := stretches[len(stretches)-1], int64(0)
	if len(stretches) > 1 {
		gap = stretches[len(stretches)-2].end
	}
	return logpack.LastLines(lines, gap, last.start, last.end, func(offset int64) ([]byte, error) {
		piece, err := s.pieceAt(ctx, offset-1)
		if err != nil {
			return nil, err
		}
		return piece.Data[:offset-piece.Offset], nil
	})
}

// pieceAt returns the piece that has a readable byte. A span whose pack is lost is
// forgotten, and what is readable must then be worked out again.
func (s *Stored) pieceAt(ctx context.Context, offset int64) (logpack.Piece, error) {
	i := slices.IndexFunc(s.spans, func(l record.Log) bool { return l.Start <= offset && offset < l.End })
	if i < 0 {
		return s.tail, nil
	}
	pack, err := s.packs.get(ctx, s.spans[i].Pack.Key())
	var piece logpack.Piece
	if err == nil {
		if section := s.spans[i].Section; section != nil {
			pack = pack[section.Offset:][:section.Length]
		}
		piece, err = logpack.Find(pack, s.fence, offset)
	}
	if errors.Is(err, blob.ErrNotFound) || errors.Is(err, logpack.ErrDamaged) {
		s.spans, s.Damaged = slices.Delete(s.spans, i, i+1), true
		return piece, errSpanLost
	}
	return piece, err
}
