package main

import (
	"encoding/json"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/fsm/view"
)

// checkPlaces runs after each commit in format 2, once the runs have been observed.
func (w *world) checkPlaces() {
	state, copies := w.log.state, map[string]int{}
	for g := range state.Segments() {
		w.require(w.store.has(g.File), "the file of segment %d has been swept", g.Number)
		for _, stub := range g.Runs() {
			w.require(w.history.run(stub.ID) != nil, "segment %d has the run %s, which is no longer kept", g.Number, stub.ID)
			copies[stub.ID]++
		}
	}
	for _, r := range w.history.runs {
		if state.RunByID(tenantOf(r.id), r.id) != nil {
			copies[r.id]++
		}
		w.require(copies[r.id] == 1, "run %s is in %d places", r.id, copies[r.id])
		o, at := w.open(state, r.id)
		if at != r.at {
			w.checkMove(r, at)
			r.at, r.wasArchived = at, r.wasArchived || at.Segment != 0
		}
		if o != nil {
			w.checkReferences(r, o)
		}
	}
}

// checkMove compares a run with what it was an entry ago, unless a write has changed it.
func (w *world) checkMove(r *run, to record.Location) {
	switch {
	case to.Segment == 0:
		w.count("runs brought back")
	case r.at.Segment == 0:
		w.count("runs archived")
	default:
		w.count("runs moved to another segment")
	}
	before, after := w.viewIn(w.log.previous, r.id), w.viewOf(r.id)
	if revision, _, _ := before.RunRevision(tenantOf(r.id), r.id); revision != r.revision {
		w.require(to.Segment == 0, "run %s was archived in the entry that changed it", r.id)
		return
	}
	was, is := w.describe(before, r.id), w.describe(after, r.id)
	w.require(was == is, "run %s reads differently since it moved: %s became %s", r.id, was, is)
	stored := before.RunByID(tenantOf(r.id), r.id)
	for j := range before.JobsOf(stored) {
		for _, a := range j.Attempts {
			had, has := logEnd(before.JobLog(tenantOf(r.id), r.id, j.ID, a.Fence)), w.readLog(after.JobLog(tenantOf(r.id), r.id, j.ID, a.Fence))
			w.require(has >= had, "the log of fence %d had %d bytes, and has %d since its run moved", a.Fence, had, has)
		}
	}
}

// describe returns all that clients can read of a run, but for its logs.
func (w *world) describe(v view.View, id string) string {
	status, err := v.Run(tenantOf(id), id)
	w.must(err)
	jobs, err := v.Jobs(tenantOf(id), view.JobFilter{Run: id}, view.Paging{Limit: 1000})
	w.must(err)
	artifacts, err := v.Artifacts(tenantOf(id), id, "", 0)
	w.must(err)
	text, err := json.Marshal([]any{status, jobs, slices.Collect(artifacts)})
	w.must(err)
	return string(text)
}

// checkReferences finds a file of an archived run that a server would sweep.
func (w *world) checkReferences(r *run, o *openedRun) {
	v := view.Of(o.state)
	for _, j := range o.records.Jobs {
		if a := j.Details().Artifacts; a != nil {
			w.seen["views of an archived run's artifacts"]++
			for _, file := range []blob.Ref{a.Manifest, a.Content} {
				w.require(w.log.state.KeepsFiles(file.Owner), "the artifacts of the archived %s/%s are garbage", r.id, j.ID)
			}
		}
		for _, a := range j.Attempts {
			for _, span := range v.LogSpans(o.records.Run.Number, a.Fence) {
				w.require(w.store.has(span.Pack), "the log of fence %d, of the archived run %s, has been swept", a.Fence, r.id)
			}
		}
	}
}
