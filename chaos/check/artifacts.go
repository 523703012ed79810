package check

import (
	"slices"
	"strings"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// artifacts requires each pipeline to have completed, with every attempt reading exactly
// what the completed attempts of its parents made.
func artifacts(e *evidence, v *Verdict) {
	for _, p := range e.Pipelines {
		if p.Run.State != spec.RunCompleted {
			v.violate("%s ended as %q", p.Run.ID, p.Run.State)
		}
		for _, job := range p.Run.Jobs {
			for _, a := range job.Attempts {
				// One that is stopped may find its folders removed.
				if !cutShort(a) {
					judgeInputs(e, v, p, job, a)
				}
			}
		}
	}
}

func cutShort(a spec.Attempt) bool {
	return a.Outcome == spec.OutcomeLost || a.Outcome == spec.OutcomeDrained
}

func judgeInputs(e *evidence, v *Verdict, p history.Pipeline, job spec.JobStatus, a spec.Attempt) {
	key := jobKey{p.Run.ID, job.ID}
	full := strings.Contains(a.Error, history.DiskFull) && slices.ContainsFunc(e.Faults, func(f history.Fault) bool { return f.Name == "full-disks" })
	if a.Outcome != spec.OutcomeCompleted {
		if !full {
			v.violate("%s (fence %d) is %s, and not for a full disk: %s %s", key, a.Fence, a.Outcome, a.Error, a.Tail)
		}
		return
	}
	if got := e.noted(a.Fence, history.Shipped); got != p.Shipped {
		v.violate("%s (fence %d) found a shipped file with the digest %q, and not %s", key, a.Fence, got, p.Shipped)
	}
	for _, parent := range job.DependsOn {
		v.Examined++
		if got, want := e.noted(a.Fence, parent), e.made(jobKey{p.Run.ID, parent}); got != want || want == "" {
			v.violate("%s (fence %d) read files with the digest %q, and the completed attempt of %s made %q", key, a.Fence, got, parent, want)
		}
	}
}

// noted returns the last value that an attempt gave for a subject.
func (e *evidence) noted(fence uint64, subject string) (value string) {
	for _, note := range e.notes[fence] {
		if note.Subject == subject {
			value = note.Value
		}
	}
	return value
}

// made returns the digest of what the completed attempt of a pipeline's job made, or
// of the job that it was cached from.
func (e *evidence) made(key jobKey) string {
	for range e.Pipelines {
		job := e.stages[key]
		for _, a := range job.Attempts {
			if a.Outcome == spec.OutcomeCompleted {
				return e.noted(a.Fence, history.Made)
			}
		}
		key.run, key.job, _ = strings.Cut(job.CachedFrom, "/")
	}
	return ""
}
