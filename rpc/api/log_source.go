package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/rpc/internal/logread"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

const (
	// storeTimeout bounds the reading of one chunk's packs.
	storeTimeout = 10 * time.Second
	// reconnectWait is time enough for a worker to find a new leader.
	reconnectWait = time.Second
)

// logSource reads one attempt's log from its worker or from the store, whichever can serve.
// Both count offsets alike, so each chunk may come from either.
type logSource struct {
	*call
	r       reader
	attempt spec.Attempt
	stored  *logread.Stored
	follows bool
}

func (s logSource) fetch(request wire.LogRequest) (wire.LogChunk, error) {
	ctx, cancel := s.blocking()
	defer cancel()
	chunk, err := s.choose(ctx, request)
	switch {
	case ctx.Err() != nil:
		return chunk, context.Cause(ctx)
	case err != nil:
		return chunk, err
	}
	return chunk, s.stillAllowed(s.api.node.Stale())
}

func (s logSource) choose(ctx context.Context, request wire.LogRequest) (wire.LogChunk, error) {
	if s.stored.Whole() {
		kept, err := s.fromStore(ctx, request)
		if err != nil || s.stored.Damaged {
			if chunk, has, _ := s.fromWorker(ctx, request); has {
				return chunk, nil
			}
		}
		return kept, err
	}
	chunk, has, away := s.fromWorker(ctx, request)
	if has {
		return chunk, nil
	}
	chunk, err := s.fromStore(ctx, request)
	switch {
	case err != nil:
		return chunk, err
	case away != nil:
		return s.withoutWorker(ctx, request, chunk, away)
	case chunk.Gone && chunk.Next == request.Offset:
		if end, _ := s.stored.End(); end == 0 {
			chunk = unplacedTail(s.attempt, request)
		}
	}
	return chunk, nil
}

// withoutWorker decides whether a chunk from the store will do, while the worker may have more
// and will either be back or be declared lost. A follower asks again until then. Others get
// what is stored, and are told that it may not be all.
func (s logSource) withoutWorker(ctx context.Context, request wire.LogRequest, kept wire.LogChunk, away error) (wire.LogChunk, error) {
	if len(kept.Data) > 0 && !kept.Truncated && request.Lines == 0 {
		kept.Done, kept.Gone = false, false
		return kept, nil
	}
	if end, _ := s.stored.End(); s.follows || end == 0 {
		return wire.LogChunk{}, away
	}
	for deadline := time.Now().Add(reconnectWait); !s.api.config.Scheduler.Connected(s.attempt.Worker) && time.Now().Before(deadline); {
		select {
		case <-time.After(deliveryPause):
		case <-ctx.Done():
			return kept, ctx.Err()
		}
	}
	if chunk, has, _ := s.fromWorker(ctx, request); has {
		return chunk, nil
	}
	kept.Done = kept.Done && s.attempt.Outcome != ""
	return kept, nil
}

func (s logSource) fromStore(ctx context.Context, request wire.LogRequest) (wire.LogChunk, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	chunk, err := s.stored.Read(ctx, request)
	if err != nil {
		return chunk, unavailable("the store has the log, and cannot be read just now: %v", err)
	}
	return chunk, nil
}

// fromWorker reports whether the worker has the chunk. If not, the error is nil for a
// worker that never will.
func (s logSource) fromWorker(ctx context.Context, request wire.LogRequest) (chunk wire.LogChunk, has bool, away error) {
	ctx, cancel := context.WithTimeout(ctx, request.Wait+quorumTimeout)
	defer cancel()
	a := s.attempt
	chunk, err := s.api.config.Hub.ReadLog(ctx, a.Worker, request)
	switch {
	case err != nil && (a.Outcome == "" || a.Outcome != spec.OutcomeLost && s.r.live.Worker(a.Worker) != nil):
		return chunk, false, unavailable("worker %s has the log, and cannot be reached just now", a.Worker)
	case err != nil:
		return chunk, false, nil
	case chunk.Error != "":
		return chunk, false, unavailable("worker %s cannot read the log: %s", a.Worker, chunk.Error)
	case logGone(s.r, a, chunk):
		return chunk, false, nil
	}
	// A worker of 43c02fb tells of a dropped middle in the text alone.
	if note, _ := logpack.CutNote(chunk.Data); note != nil && request.Lines == 0 && chunk.Next-request.Offset != int64(len(chunk.Data)) {
		chunk.Truncated = true
	}
	end, ended := s.stored.End()
	if chunk.Done && chunk.Next < end {
		// Its disk was full, or its machine crashed. The servers have the rest, or say that it is missing.
		chunk.Done = false
		return chunk, len(chunk.Data) > 0, nil
	}
	// A worker that was killed had not read all that the attempt printed.
	chunk.Gone = chunk.Done && !ended && a.Outcome == spec.OutcomeLost
	return chunk, true, nil
}

func logGone(r reader, attempt spec.Attempt, chunk wire.LogChunk) bool {
	empty := chunk.Done && chunk.Next == 0
	if chunk.Gone || empty && attempt.Tail != "" {
		return true
	}
	// An older worker does not say. If it joined later, on its folder's first use,
	// it is a replacement, or at best the same worker after it was lost.
	w := r.live.Worker(attempt.Worker)
	return empty && !chunk.Silent && w != nil && w.Boot == 1 && time.Unix(0, w.JoinedAt).After(attempt.StartedAt)
}

// unplacedTail serves the tail of an attempt in format 1, or of an older worker. Where it
// falls in the log is unknown, so one who has read part of the log is not given it: they
// would see lines twice.
func unplacedTail(attempt spec.Attempt, request wire.LogRequest) wire.LogChunk {
	if request.Offset > 0 {
		return wire.LogChunk{Next: request.Offset, Done: true, Gone: true}
	}
	lines := slices.Collect(strings.Lines(attempt.Tail))
	if request.Lines > 0 {
		lines = lines[max(len(lines)-request.Lines, 0):]
	}
	return wire.LogChunk{Data: []byte(strings.Join(lines, "")), Next: int64(len(attempt.Tail)), Done: true, Gone: true}
}
