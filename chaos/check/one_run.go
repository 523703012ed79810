package check

import (
	"slices"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// oneRun requires that a run was asked for, was created once, and kept the
// content that it was created with.
func oneRun(e *evidence, v *Verdict) {
	listed := map[string]bool{}
	for _, run := range e.Runs {
		v.Examined++
		if listed[run.ID] {
			v.violate("%s is listed twice", run.ID)
		}
		listed[run.ID] = true
		if run.Schedule == "" && len(e.possible(history.Submit, run.ID)) == 0 {
			v.violate("%s exists, though no submit of it can have succeeded", run.ID)
		}
		submitted(e, v, run)
	}
	for _, s := range e.Sightings {
		if run, kept := e.runs[s.Run.ID]; kept && !run.CreatedAt.Equal(s.Run.CreatedAt) {
			v.violate("%s was created at %s and again at %s", run.ID, s.Run.CreatedAt, run.CreatedAt)
		}
	}
}

func submitted(e *evidence, v *Verdict, run spec.RunStatus) {
	accepted := e.acknowledged(history.Submit, run.ID)
	for _, c := range accepted {
		if c.Value != run.Workflow {
			v.violate("%s is a run of %q, yet a submit of %q was accepted", run.ID, run.Workflow, c.Value)
		}
	}
	if n := requests(slices.DeleteFunc(accepted, func(c history.Call) bool { return !c.Answer.Created })); n > 1 {
		v.violate("%d requests were each told that they created %s", n, run.ID)
	}
	late, added := 0, map[string]int{}
	for _, job := range e.Plans[run.ID] {
		if job.Late {
			late++
		}
	}
	for _, c := range e.acknowledged(history.Extend, run.ID) {
		added[c.Request] = c.Answer.Jobs
	}
	for _, count := range added {
		late -= count
	}
	if late < 0 {
		v.violate("%d jobs were added to %s twice", -late, run.ID)
	}
}
