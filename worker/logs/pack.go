package logs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/wire"
)

const (
	// A pack is kept for as long as any of its spans is. So a span of ownPackBytes has a pack
	// to itself, and the last spans of logs share none with those that will be replaced.
	ownPackBytes    = 128 << 10
	sharedPackBytes = 1 << 20
	// maxPacks bounds a round, and so its memory and how long the next must wait.
	maxPacks = 8
	// A running log that is over its limit sends its newest overLimitBytes in each
	// overLimitPause. What the store drops takes room until it is collected, so a job that
	// prints without end must not send at the speed at which it prints.
	overLimitBytes = 1 << 20
	overLimitPause = 900 * time.Millisecond
)

// Pack is spans of logs for the cluster's store.
type Pack struct {
	Data  []byte
	Spans []wire.LogSpan

	parts  []part
	pieces []logpack.Piece
	size   int
}

// part is what one log has in a pack.
type part struct {
	unstored      *unstoredLog
	span, dropped span
	// last says that the store lacks nothing else, and that nothing more will come.
	last bool
	// behind says that the next round should not wait.
	behind bool
}

// Packs returns a round of packs, for the logs that have waited longest, and whether
// more is due at once. Until Stored is told of them, the next round has the same spans.
// One goroutine at a time may call the two.
func (s *Store) Packs(now time.Time) (packs []*Pack, more bool) {
	if !s.backlog.enabled.Load() {
		return nil, false
	}
	shared := map[bool]*Pack{} // by whether their spans are the last
	for _, u := range s.backlog.inTurn() {
		if len(packs) == maxPacks {
			more = true
			break
		}
		p, piece, size, err := s.nextPart(u, now)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || errors.Is(err, errDamaged) {
			s.backlog.forget(u.Name.Fence) // readers are told what is missing
		}
		if err != nil || len(piece.Data) == 0 {
			continue
		}
		pack, alone := shared[p.last], len(piece.Data) >= ownPackBytes
		if alone || pack == nil || pack.size >= sharedPackBytes || len(pack.Spans) == wire.MaxPackSpans {
			pack = new(Pack)
			if packs = append(packs, pack); !alone {
				shared[p.last] = pack
			}
		}
		pack.Spans = append(pack.Spans, wire.LogSpan{
			LogName: u.Name, Start: p.span.Start, End: p.span.End, Size: size, Head: p.dropped.Start, Resume: p.dropped.End,
		})
		pack.parts, pack.pieces, pack.size = append(pack.parts, p), append(pack.pieces, piece), pack.size+len(piece.Data)
		more = more || p.behind
	}
	for _, pack := range packs {
		pack.Data, pack.pieces = logpack.Encode(pack.pieces), nil
	}
	return packs, more
}

// Stored notes that the state refers to the packs.
func (s *Store) Stored(packs []*Pack) {
	if len(packs) == 0 {
		return
	}
	b := s.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, pack := range packs {
		for _, p := range pack.parts {
			if u := p.unstored; p.last {
				delete(b.logs, u.Name.Fence)
			} else {
				u.Stored = u.Stored.with(p.span, p.dropped)
			}
		}
	}
	b.rewrite()
}

func (b *backlog) inTurn() []*unstoredLog {
	b.mu.Lock()
	all := slices.Collect(maps.Values(b.logs))
	b.mu.Unlock()
	// Only the goroutine that is here changes packedAt.
	slices.SortFunc(all, func(x, y *unstoredLog) int {
		return cmp.Or(x.packedAt.Compare(y.packedAt), cmp.Compare(x.Name.Fence, y.Name.Fence))
	})
	return all
}

// nextPart reads what a log should send next, if anything. size is for a wire.LogSpan.
func (s *Store) nextPart(u *unstoredLog, now time.Time) (p part, piece logpack.Piece, size int64, err error) {
	b := s.backlog
	b.mu.Lock()
	log := u.log
	b.mu.Unlock()
	if log != nil {
		// Or the ring could move on between the choice of a span and its reading.
		log.mu.Lock()
		defer log.mu.Unlock()
	}
	b.mu.Lock()
	if p = u.plan(now); p.last {
		size = u.printed
	}
	b.mu.Unlock()

	piece = logpack.Piece{Fence: u.Name.Fence, Offset: p.span.Start}
	var f *file
	switch {
	case p.span.size() == 0:
		if p.last {
			b.forget(u.Name.Fence)
		}
		return p, piece, size, nil
	case log != nil && !log.closed:
		f = log.file
	case log != nil && log.inMemory():
		piece.Data, piece.Times = log.tail[p.span.Start:p.span.End], log.file.marks(p.span.Start, p.span.End)
		return p, piece, size, nil
	default:
		if f, err = openFile(s.path(u.Name.Fence)); err != nil {
			return p, piece, size, err
		}
		defer f.Close()
		f.openTimes()
	}
	piece.Data, piece.Times = make([]byte, p.span.size()), f.marks(p.span.Start, p.span.End)
	return p, piece, size, f.span(f.ReadAt, piece.Data, p.span.Start)
}

// plan chooses the next span, which is empty if none is due.
func (u *unstoredLog) plan(now time.Time) part {
	total := u.total.Load()
	p := part{unstored: u, dropped: droppedOf(total, u.half)}
	holes := u.Stored.holes(total, p.dropped)
	switch {
	case len(holes) == 0:
		if p.last = u.ended; u.printed == 0 || total == 0 {
			return p
		}
		// The end needs a span to travel with, and that gathers the small ones before it.
		p.span = span{total - 1, total}
	case !u.ended && p.dropped.size() > 0 && holes[0].Start >= p.dropped.End:
		if now.Sub(u.packedAt) < overLimitPause {
			return p
		}
		p.span = holes[len(holes)-1]
		p.span.Start = max(p.span.Start, p.span.End-overLimitBytes)
	default:
		p.span = holes[0]
		p.span.End = min(p.span.End, p.span.Start+maxSpanBytes)
		p.behind = len(holes) > 1 || p.span != holes[0]
		p.last = u.ended && !p.behind
	}
	p.span, u.packedAt = u.Stored.merged(p.span, p.dropped, u.ended), now
	return p
}
