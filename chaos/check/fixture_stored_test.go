package check

import (
	"fmt"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

func lines(fence uint64, numbers ...int) (text string) {
	for _, number := range numbers {
		text += fmt.Sprintf("line %d of %d: the password is ***\n", number, fence)
	}
	return text
}

// piped has a parent that is lost with the last of its log, to a wipe that also takes
// the log of a job which has just completed. Its replacement is cached for a second
// run, which is pruned.
func (s *script) piped() {
	note := func(fence uint64, subjectsAndValues ...string) {
		for i := 0; i < len(subjectsAndValues); i += 2 {
			s.Notes = append(s.Notes, history.Note{At: s.now.At, Fence: fence, Subject: subjectsAndValues[i], Value: subjectsAndValues[i+1]})
		}
	}
	s.now.At += time.Minute
	note(70, history.Printed, "1")
	s.now.At += 3 * time.Second
	note(70, history.Printed, "2", history.Made, "lost")
	note(71, history.Shipped, "ship", history.Printed, "1", history.Made, "brief")
	s.now.At += 2 * time.Second
	s.Faults = append(s.Faults, history.Fault{Name: "wipe-worker", Silenced: []string{"w1"}, Span: history.Span{From: s.moment().At, To: s.moment().At}})
	s.moment()
	note(72, history.Shipped, "ship", history.Printed, "1", history.Printed, "2", history.Made, "aa")
	note(73, history.Shipped, "ship", "parent", "aa", history.Made, "bb")
	note(74, history.Shipped, "ship", "parent", "aa", history.Made, "cc")

	child := func(fence uint64) spec.JobStatus {
		job := completed("child", fence)
		job.DependsOn = []string{"parent"}
		return job
	}
	s.Pipelines = []history.Pipeline{{
		Run: spec.RunStatus{ID: "kept", State: spec.RunCompleted, Jobs: []spec.JobStatus{
			completed("parent", 72, attempt(70, spec.OutcomeLost, -1)), child(73), completed("brief", 71),
		}},
		Shipped:   "ship",
		Downloads: []history.Download{{Job: "parent", Digest: "aa"}, {Job: "child", Digest: "bb"}, {Job: "brief", Digest: "brief"}},
		Logs: []history.Log{
			{Fence: 70, Text: lines(70, 1)}, {Fence: 71}, {Fence: 72, Text: lines(72, 1, 2), Complete: true}, {Fence: 73, Complete: true},
		},
	}, {
		Run: spec.RunStatus{ID: "pruned", State: spec.RunCompleted, Jobs: []spec.JobStatus{
			{ID: "parent", State: spec.JobCompleted, CachedFrom: "kept/parent"}, child(74),
		}},
		Shipped: "ship", Pruned: true,
		Downloads: []history.Download{{Job: "parent", Digest: "aa"}, {Job: "child", Digest: "cc"}},
	}}
	s.Store = history.Store{Blobs: 9, Masked: 3}
}

// renote changes what an attempt said of a subject.
func (s *script) renote(fence uint64, subject, value string) {
	s.Notes = append(s.Notes, history.Note{Fence: fence, Subject: subject, Value: value})
}

func (s *script) wipe() *history.Fault {
	for i, f := range s.Faults {
		if f.Name == "wipe-worker" {
			return &s.Faults[i]
		}
	}
	return nil
}
