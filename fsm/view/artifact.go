package view

import (
	"iter"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm/record"
)

// JobArtifacts refers to what one job has stored.
type JobArtifacts struct {
	Job string
	// Position is the job's place in its run.
	Position int32
	*execution.Artifacts
}

// Artifacts yields, from a position on, the jobs of a run that have any. A job's id
// narrows that to the job or, if it fans out, to its items.
func (v View) Artifacts(tenant, runID, id string, from int32) (iter.Seq[JobArtifacts], error) {
	r, err := v.FindRun(tenant, runID)
	if err != nil {
		return nil, err
	}
	first, end := int32(0), r.NextPosition
	if id != "" {
		var j *record.Job
		if j, err = v.FindJob(r, id); err != nil {
			return nil, err
		}
		if first, end = j.Key.Position(), j.Key.Position()+1; j.FannedOut() {
			first, end = j.Details().FirstItem, j.Details().FirstItem+j.Details().Items
		}
	}
	return func(yield func(JobArtifacts) bool) {
		for j := range v.JobRange(r, min(max(first, from), end), end) {
			if a := j.Details().Artifacts; a != nil && !yield(JobArtifacts{Job: j.ID, Position: j.Key.Position(), Artifacts: a}) {
				return
			}
		}
	}, nil
}
