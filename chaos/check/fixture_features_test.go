package check

import (
	"fmt"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// keyed has a lost attempt that runs on beside the next holders of both its job's
// key and its run's, and two jobs at once under a limit of two.
func (s *script) keyed() {
	one, two := spec.Concurrency{Key: "db", Limit: 1}, spec.Concurrency{Key: "pair", Limit: 2}
	s.RunKeys = map[string]spec.Concurrency{"keyed": one, "next": one}
	s.submit("keyed", history.Job{ID: "a", Concurrency: &one}, history.Job{ID: "b", Concurrency: &one})
	s.submit("next", history.Job{ID: "a", Concurrency: &two}, history.Job{ID: "b", Concurrency: &two}, history.Job{ID: "c", Concurrency: &two})
	s.line(history.Entry{Run: "keyed", Job: "a", Fence: 50})
	s.Faults = append(s.Faults, history.Fault{Silenced: []string{"w1"}, Span: history.Span{From: s.moment().At, To: s.moment().At}})
	s.execute(history.Entry{Run: "keyed", Job: "a", Fence: 51})
	s.execute(history.Entry{Run: "keyed", Job: "b", Fence: 52})
	s.line(history.Entry{Run: "next", Job: "a", Fence: 53})
	s.execute(history.Entry{Run: "next", Job: "b", Fence: 54})
	s.execute(history.Entry{Run: "next", Job: "c", Fence: 55})
	s.line(history.Entry{Run: "next", Job: "a", Fence: 53, End: true})
	s.line(history.Entry{Run: "keyed", Job: "a", Fence: 50, End: true})
	s.end("keyed", spec.RunCompleted, completed("a", 51, attempt(50, spec.OutcomeLost, -1)), completed("b", 52))
	s.end("next", spec.RunCompleted, completed("a", 53), completed("b", 54), completed("c", 55))
}

func (s *script) find(run, workflow string) {
	s.call(history.Call{Kind: history.Read, Tenant: "aged", Key: run, Answer: history.Answer{Value: workflow}})
}

func (s *script) miss(run string, clock time.Time) {
	s.call(history.Call{Kind: history.Read, Tenant: "aged", Key: run, Clock: clock, Outcome: history.Failed, Code: spec.CodeNotFound})
}

// aged has a run that goes on time and one that a fast clock prunes, one that a
// retry saves, and one that never ends.
func (s *script) aged() {
	s.AgedRuns = []history.AgedRun{
		{Tenant: "aged", ID: "reused", Workflow: "old", Expires: second(1000)},
		{Tenant: "aged", ID: "jumped", Workflow: "old", Expires: second(1020)},
		{Tenant: "aged", ID: "retried", Workflow: "old", Expires: second(1000)},
		{Tenant: "aged", ID: "open", Workflow: "old"},
	}
	s.find("reused", "old")
	s.call(history.Call{Kind: history.Retry, Tenant: "aged", Key: "retried"})
	s.miss("reused", second(1000))
	s.call(history.Call{Kind: history.Submit, Tenant: "aged", Key: "reused", Value: "new", Answer: history.Answer{Created: true}})
	from := s.moment().At
	s.miss("jumped", second(1010))
	s.Faults = append(s.Faults, history.Fault{Ahead: 10 * time.Second, Span: history.Span{From: from, To: s.moment().At}})
	s.find("reused", "new")
	s.find("retried", "old")
	s.find("open", "old")
}

func (s *script) saw(label, job, value string) {
	s.Observations = append(s.Observations, history.Observation{Label: label, Job: job, Value: value})
}

func (s *script) shipped() {
	s.FileRuns = []history.FileRun{
		{Label: "files-1", Run: "shipped", Jobs: []string{"sum"}, Digest: "ab", Want: spec.RunCompleted, State: spec.RunCompleted},
	}
	s.saw("files-1", "sum", "ab")
}

func (s *script) deliver(at int64, receipt string) {
	id := fmt.Sprint("outside@", at)
	s.Actions.Deliveries = append(s.Actions.Deliveries,
		history.Delivery{IdempotencyKey: id, FiringID: id, ScheduledAt: second(at).Format(time.RFC3339), Receipt: receipt})
}

// sent has a message that is refused and then accepted twice.
func (s *script) sent() {
	s.Actions = history.Actions{Schedule: "outside", Through: second(201), Firings: map[int64]spec.Firing{
		200: {ID: "outside@200", State: spec.FiringFired, Reply: "200 OK: second"},
		201: {ID: "outside@201", State: spec.FiringFired, Reply: "200 OK: third"},
		202: {ID: "outside@202", State: spec.FiringSkipped},
	}}
	s.deliver(200, "")
	s.deliver(200, "first")
	s.deliver(200, "second")
	s.deliver(201, "third")
}

// tenanted has a job that starts across a rotation and may get either value, and
// a write that overlaps the revocation of its token and may succeed.
func (s *script) tenanted() {
	set := func(tenant, value string) {
		s.call(history.Call{Kind: history.SetSecret, Tenant: tenant, Key: "password", Value: value})
	}
	set("blue", "blue-1")
	set("red", "red-1")
	released := map[string]history.Moment{"before": s.moment()}
	set("red", "red-2")
	released["after"] = s.moment()
	s.SecretRuns = []history.SecretRun{{Label: "secret-1", Tenant: "red", Run: "shared", Released: released, State: spec.RunCompleted}}
	s.saw("secret-1", "before", "red-1")
	s.saw("secret-1", "before", "red-2")
	s.saw("secret-1", "after", "red-2")
	s.call(history.Call{Kind: history.View, Tenant: "red", Key: "/log", Answer: history.Answer{Value: "it is ***"}})

	s.call(history.Call{Kind: history.Trespass, Tenant: "red", Key: "/theirs", Outcome: history.Failed, Code: spec.CodeForbidden})
	before := s.moment()
	s.call(history.Call{Kind: history.Revoke, Tenant: "red", Key: "guest"})
	s.call(history.Call{Kind: history.TokenPut, Tenant: "red", Key: "guest", Value: "first"})
	s.Calls[len(s.Calls)-1].Began = before
	s.call(history.Call{Kind: history.TokenPut, Tenant: "red", Key: "guest", Value: "second", Outcome: history.Unknown})
	s.call(history.Call{Kind: history.View, Tenant: "red", Key: "/kv", Value: "first", Answer: history.Answer{Value: "first"}})
}
