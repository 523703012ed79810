package main

import (
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/wire"
)

// Each command prints a byte as it begins and another as it ends. The packs are references
// only, since no rule of the leader depends on their bytes.

// print puts a span in the backlog of the command's machine, which outlasts its process.
func (e *command) print(end, size int64) {
	if m := e.process.machine; e.process.storesLogs {
		name := wire.LogName{Fence: e.Fence, Workspace: e.Workspace, Job: e.Job, Tenant: e.Tenant, Run: e.Run}
		m.unstored = slices.DeleteFunc(m.unstored, func(s wire.LogSpan) bool { return s.Fence == e.Fence })
		m.unstored = append(m.unstored, wire.LogSpan{LogName: name, End: end, Size: size})
	}
}

// packs returns what goes with a heartbeat: the pack that has no answer yet, or else a new one.
func (p *process) packs() []wire.LogPack {
	if p.pack == nil && p.storesLogs && len(p.unstored) > 0 {
		p.pack = &wire.LogPack{File: blob.Ref{Owner: p.w.log.state.NewUpload(p.w.nextSerial()), Size: 1}, Spans: slices.Clone(p.unstored)}
	}
	if p.pack == nil {
		return nil
	}
	return []wire.LogPack{*p.pack}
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
			if log := view.Of(w.log.state).JobLog(span.Tenant, span.Run, span.Job, span.Fence); log.Attempt.Fence != 0 {
				w.seen["logs stored"]++
				w.require(len(log.Spans) == 1 && log.Spans[0].End >= span.End, "the log of fence %d was acknowledged, and the state has %v", span.Fence, log.Spans)
			}
		}
	}
}
