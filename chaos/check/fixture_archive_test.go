package check

import (
	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// The revisits of the sound history.
const (
	sameAgain = iota
	otherAgain
	retriedLater
	deletedLater
)

// revisited has a run for each thing that a client comes back to do, and a list before
// and after. The stale one lacks what is newer than its newest run.
func (s *script) revisited() {
	call := func(c history.Call) history.Call {
		c.Tenant = "history"
		s.call(c)
		return s.Calls[len(s.Calls)-1]
	}
	create := func(id string) history.Call {
		return call(history.Call{Kind: history.Submit, Key: id, Value: "nightly", Answer: history.Answer{Created: true}})
	}
	failed := func(id string, fences ...uint64) spec.RunStatus {
		job := spec.JobStatus{ID: "only", State: spec.JobFailed}
		for _, fence := range fences {
			job.Attempts = append(job.Attempts, attempt(fence, spec.OutcomeFailed, 1))
		}
		return spec.RunStatus{ID: id, Workflow: "nightly", State: spec.RunFailed, Jobs: []spec.JobStatus{job}}
	}
	list := func(l history.Listing) {
		l.Tenant, l.Span = "history", history.Span{From: s.moment().At, To: s.moment().At}
		s.Archive.Listings = append(s.Archive.Listings, l)
	}
	for _, id := range []string{"same", "other", "again", "deleted"} {
		create(id)
		s.Archive.Revisits = append(s.Archive.Revisits, history.Revisit{Ended: failed(id, 80), Later: failed(id, 80), Final: failed(id, 80)})
	}
	list(history.Listing{Runs: []string{"deleted", "again", "other", "same"}})
	list(history.Listing{Stale: "s2", Runs: []string{"other", "same"}})
	r := s.Archive.Revisits
	r[sameAgain].Action = call(history.Call{Kind: history.Submit, Key: "same", Value: "nightly"})
	r[otherAgain].Action = call(history.Call{Kind: history.Submit, Key: "other", Value: "weekly", Outcome: history.Failed, Code: spec.CodeConflict})
	r[retriedLater].Action, r[retriedLater].Final = call(history.Call{Kind: history.Retry, Key: "again"}), failed("again", 80, 81)
	r[deletedLater].Action, r[deletedLater].Final = call(history.Call{Kind: history.DeleteRun, Key: "deleted"}), spec.RunStatus{}
	list(history.Listing{Search: "e", Runs: []string{"other", "same"}})
	r[deletedLater].Reuse = create("deleted")
}

// audited gives a record to each write that is sure to have one, and has the servers agree.
func (s *script) audited() {
	s.Archive.Runs, s.Archive.Records = 4, 4
	for _, c := range s.Calls {
		line := lineOf(c)
		if sure, _ := index(s.History).recordsOf([]history.Call{c}); sure > 0 && line.action != "" {
			s.record(line.tenant, line.action, line.target)
		}
	}
	s.run("tick@103").Workflow = "tick"
	for _, server := range []string{"s1", "s2"} {
		s.Archive.Replies = append(s.Archive.Replies, history.Reply{Server: server, Path: "/stats", Workflow: "tick", Count: 1, Digest: "aa"})
	}
}

func (s *script) record(tenant, action, target string) {
	s.Archive.Trail = append(s.Archive.Trail, spec.AuditRecord{Tenant: tenant, Action: action, Target: target})
}

func (s *script) revisit(which int) *history.Revisit { return &s.Archive.Revisits[which] }
