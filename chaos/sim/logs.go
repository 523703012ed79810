package main

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/wire"
)

// Each command prints a byte as it begins and another as it ends.

// print puts a span in the backlog of the command's machine, which outlasts its process.
func (e *command) print(end, size int64) {
	if m := e.process.machine; e.process.storesLogs {
		e.logged = true
		name := wire.LogName{Fence: e.Fence, Workspace: e.Workspace, Job: e.Job, Tenant: e.Tenant, Run: e.Run}
		m.unstored = slices.DeleteFunc(m.unstored, func(s wire.LogSpan) bool { return s.Fence == e.Fence })
		m.unstored = append(m.unstored, wire.LogSpan{LogName: name, End: end, Size: size})
	}
}

// packs returns what goes with a heartbeat: the pack that has no answer yet, or else a new one.
func (p *process) packs() []wire.LogPack {
	if p.pack == nil && p.storesLogs && len(p.unstored) > 0 {
		p.pack = &wire.LogPack{File: p.w.storePack(p.unstored), Spans: slices.Clone(p.unstored)}
	}
	if p.pack == nil {
		return nil
	}
	return []wire.LogPack{*p.pack}
}

// printed returns the whole log of an attempt.
func printed(fence uint64) []byte { return []byte{byte(fence), ^byte(fence)} }

// ballast does not compress, and belongs to no attempt.
var ballast = func() logpack.Piece {
	data := make([]byte, format.SmallPackBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return logpack.Piece{Fence: math.MaxUint64, Data: data}
}()

// storePack makes a few too large to be copied when their runs are archived.
func (w *world) storePack(spans []wire.LogSpan) blob.Ref {
	var pieces []logpack.Piece
	for _, s := range spans {
		pieces = append(pieces, logpack.Piece{Fence: s.Fence, Data: printed(s.Fence)[:s.End]})
	}
	if w.chance(16) {
		pieces = append(pieces, ballast)
	}
	data := logpack.Encode(pieces)
	file := blob.Ref{Owner: w.log.state.NewUpload(w.nextSerial()), Hash: blob.Sum(data), Size: int64(len(data))}
	w.must(w.store.Put(context.Background(), file.Key(), data))
	return file
}

func logEnd(log view.Log) (end int64) {
	for _, span := range log.Spans {
		end = max(end, span.End)
	}
	return end
}

// readLog is logEnd, once it has found each span in the store.
func (w *world) readLog(log view.Log) int64 {
	for _, span := range log.Spans {
		pack := w.store.blobs[span.Pack.Key()]
		w.require(pack != nil, "the log of fence %d has been swept", span.Fence)
		if s := span.Section; s != nil {
			w.seen["logs read from a copy"]++
			pack = pack[s.Offset:][:s.Length]
		}
		piece, err := logpack.Find(pack, span.Fence, 0)
		w.require(err == nil && bytes.Equal(piece.Data, printed(span.Fence)[:span.End]), "the log of fence %d is not in the bytes that it names", span.Fence)
	}
	return logEnd(log)
}

// receivePacks checks that what the leader acknowledges can be read, for as long as a job
// lists the attempt.
func (p *process) receivePacks(down *wire.Down) {
	w := p.w
	w.require(!down.StoreLogs || p.capabilities != nil && w.history.format > 1, "%s was asked for logs that it or the format lacks", p.name)
	p.storesLogs = p.storesLogs || down.StoreLogs
	for _, answer := range down.Packs {
		if p.pack == nil || answer.Owner != p.pack.File.Owner {
			continue
		}
		spans := p.pack.Spans
		if p.pack = nil; answer.Refused {
			continue
		}
		p.unstored = slices.DeleteFunc(p.unstored, func(s wire.LogSpan) bool { return slices.Contains(spans, s) })
		for _, span := range spans {
			if log := w.viewOf(span.Run).JobLog(span.Tenant, span.Run, span.Job, span.Fence); log.Attempt.Fence != 0 {
				if w.seen["logs stored"]++; w.log.state.RunByID(span.Tenant, span.Run) == nil {
					w.seen["logs stored for an archived run"]++
				}
				w.require(len(log.Spans) == 1 && w.readLog(log) >= span.End, "the log of fence %d was acknowledged, and the state has %v", span.Fence, log.Spans)
			}
		}
	}
}
