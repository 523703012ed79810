package fsm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

// The tests of this file give the frozen logs what scripts and random sequences seldom do.

// play commits each step in an entry of its own, and restores the follower after it. A step
// is an op, a command, or a function that makes one when its turn has come. An op must
// be accepted, and a command must change the state.
func (r *Rig) play(t *testing.T, steps ...any) {
	t.Helper()
	for i, step := range steps {
		if later, ok := step.(func() any); ok {
			step = later()
		}
		idle := r.Leader.Clone()
		idle.Draft(1, r.Now, r.maxOpen).Open()
		idle.LogIndex++
		var err, refused error
		switch step := step.(type) {
		case Op:
			_, refused, err = r.Write(fmt.Sprint(r.Leader.Index()), step)
		case Command:
			err = r.Do(step)
		default:
			t.Fatalf("step %d is %v", i, step)
		}
		if err != nil || refused != nil || r.Leader.Hash() == idle.Hash() {
			t.Fatalf("step %d, a %T, failed or changed nothing: %v, %v", i, step, err, refused)
		}
		check(t, r.RestoreFollower())
	}
}

func parsed(source string) *spec.Workflow {
	w, _, err := spec.ParseWorkflow("flow.yaml", []byte(source))
	return must(w, err)
}

func TestRareCommandsApplyAlike(t *testing.T) {
	for format := 1; format <= Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) { playFormat1(t, must(NewRigIn(format))) })
	}
}

func playFormat1(t *testing.T, r *Rig) {
	r.maxOpen = 3
	flow := chain(2, 1)
	flow.Name, flow.Params = "flow", map[string]*string{"P": new("")}
	start := spec.Schedule{Name: "start", Cron: "* * * * * *", Overlap: spec.OverlapAllow, Action: spec.Action{Start: &spec.StartAction{Workflow: "flow"}}}
	post := spec.Schedule{Name: "post", Cron: "* * * * * *", Action: spec.Action{HTTP: &spec.HTTPAction{Connection: "c"}}}
	large := chain(1, 1)
	large.Env = map[string]string{"BIG": strings.Repeat("x", MaxEntryBytes)}
	fire := func(name string, after int64) Command {
		return &Fire{Schedule: record.Scoped(spec.DefaultTenant, name), At: Occurrence{Unix: testEpoch.Unix() + after, Date: "2030-01-01"}}
	}
	r.play(t,
		NewTestWorker("a"), NewTestWorker("b"), &MarkDraining{Name: "a"}, &DrainWorker{Name: "b"},
		&PutSecret{Name: "s", Sealed: []byte("x")}, &DeleteSecret{Name: "s"},
		&PutToken{Name: "t", Hash: "h", TTL: 1}, &RevokeToken{Name: "t"},
		must(NewPutValue("k", spec.ValueWrite{Value: "v"})), &DeleteValue{Key: "k"},
		must(NewPutBundle(must(bundle.PackFiles(map[string][]byte{"a": nil})))),
		&PutConnection{Name: "c", Kind: spec.ConnectionHTTP, Tenants: []string{"*"}, Sealed: []byte("x")},
		must(NewPutSchedule(post, nil, false)), fire("post", 1), fire("post", 2), &Trigger{Name: "post", At: NewOccurrence(testEpoch)},
		func() any { return &Sent{Serial: r.Leader.Outbox()[0].Serial, Reply: "200"} },
		func() any { return &Sent{Serial: r.Leader.Outbox()[0].Serial, Error: "refused"} },
		&Skip{Schedule: record.Scoped(spec.DefaultTenant, "post"), From: testEpoch.Unix() + 3, Through: testEpoch.Unix() + 5},
		must(NewBackfill(post, spec.Backfill{From: testEpoch.Add(-4 * time.Second), To: testEpoch.Add(-2 * time.Second)})),
		&PauseSchedule{Name: "post", Paused: true}, &PauseSchedule{Name: "post"}, &DeleteSchedule{Name: "post"}, &DeleteConnection{Name: "c"},
		must(NewPutSchedule(start, flow, false)), fire("start", 1), fire("start", 2), &Cancel{Run: fmt.Sprint("start@", testEpoch.Unix()+1)},
		must(NewStart(spec.Start{ID: "r", Workflow: "flow", Params: map[string]string{"P": "p"}, Payload: []byte("{}"), CorrelationID: "c", At: testEpoch})),
		&DeleteSchedule{Name: "start"}, &DeleteWorkflow{Name: "flow"}, must(NewSubmit("large", large, nil, "")),
	)
}

func TestRareSettingsOfFormat2ApplyAlike(t *testing.T) {
	r := must(NewRigIn(Format))
	bucket := record.Place{URL: "s3://files/titan", Endpoint: "https://s3.example.com", Region: "eu", SealedKeys: []byte("x"), Cluster: "id"}
	moved := func(done bool) func() any {
		return func() any {
			return &RecordMove{Serial: r.Leader.Storage().Serial, Move: record.Move{After: "a", Bytes: 1, TotalBytes: 2, Damaged: 3}, Done: done}
		}
	}
	set := &Apply{Set: "one"}
	check(t, set.AddWorkflow(parsed(`{name: flow, jobs: [{id: a, command: x}]}`), ""))
	r.play(t,
		NewTestWorker("w"), &DescribeWorker{
			Name: "w", Release: "2", Capabilities: []string{execution.DrainTimeoutCapability, execution.UpgradeCapability},
			Cgroups: "v2", ContainerRuntime: "podman", Upgrades: 1, UpgradeError: "no",
		},
		&UpgradeWorker{Name: "w"}, &CordonWorker{Name: "w", Cordoned: true}, &RevokeWorker{Name: "w"}, &DrainWorker{Name: "w", Timeout: new(time.Minute)},
		&PauseCluster{Paused: true}, &PauseCluster{}, &AdvanceEpoch{}, set,
		storedBundle(r.Leader, "hash", true), &KeepBundle{Hash: "hash"},
		&UseStore{Place: bucket}, moved(false), moved(true), &UseStore{Abandon: true},
		&SetTenant{
			Name: "t", RequireSecretList: new(true), MaxStateBytes: new(int64(1 << 20)), Weight: new(2),
			MaxRunning: new(3), MaxOpenJobs: new(4), MaxPriority: new(5), MaxStoredBytes: new(int64(6)),
		},
		&Audited{Action: "cluster.transfer", Target: "s2", Detail: "requested", ClusterWide: true},
		&SendEvent{Name: "e", Key: "k", ID: "1", Data: "{}"}, &DeleteEvent{Name: "e", ID: "1"},
		&PutWebhook{Name: "h", Event: "e", KeyField: "ref", UniqueBodies: true, Sealed: []byte("x")}, &DeleteWebhook{Name: "h"},
		&PutGrant{Group: "g", Tenant: "t", Role: spec.RoleViewer}, &RevokeGrant{Group: "g", Tenant: "t"},
		&OpenSession{Hash: "h", Name: "p", Issuer: "i", Subject: "s", Groups: []string{"g"}, TTL: time.Hour},
		&EndSession{Name: "p", Hash: "h"}, &EndSession{Name: "p", Forget: true},
		&SendEvent{Name: "e", ID: "2"},
	)
	r.Now = r.Now.Add(format.EventLife)
	r.play(t, &Expire{})
}

func TestArchivedFiringsOfFormat2ApplyAlike(t *testing.T) {
	r := must(NewRigIn(Format))
	start := spec.Schedule{Name: "start", Cron: "* * * * * *", Action: spec.Action{Start: &spec.StartAction{Workflow: "flow"}}}
	schedule := func() *record.Schedule { return must(r.Leader.FindSchedule(spec.DefaultTenant, "start")) }
	fire := func(after int64) Command {
		return &Fire{Schedule: record.Scoped(spec.DefaultTenant, "start"), At: Occurrence{Unix: testEpoch.Unix() + after, Date: "2030-01-01"}}
	}
	archive := func(through uint64) func() any {
		return func() any {
			file := blob.Ref{Owner: r.Leader.NewUpload(through), Size: 1}
			return &Archive{
				From: r.Leader.Clone(), Replaces: r.Leader.LastSegment,
				Segment:   record.Segment{Kind: record.Firings, File: file, Count: int(through), First: 1, Last: through},
				Schedules: []ArchivedFirings{{Schedule: schedule().Key, Serial: schedule().Serial, Through: through}},
			}
		}
	}
	r.play(t, must(NewPutSchedule(start, parsed(`{name: flow, jobs: [{id: a, command: x}]}`), false)), fire(1), fire(2), fire(3), archive(1), archive(2))
	if kept, archived := schedule().Kept, r.Leader.Archived(record.Firings); kept != 1 || archived != 2 {
		t.Errorf("%d firings are in memory, and %d archived", kept, archived)
	}
	r.play(t, &PruneSegment{Segment: r.Leader.LastSegment})
}

func TestRareHistoryOfFormat2AppliesAlike(t *testing.T) {
	r := must(NewRigIn(Format))
	file := func() blob.Ref { return blob.Ref{Owner: r.Leader.NewUpload(r.Leader.Index()), Size: 1} }
	assign := func() any {
		for key := range r.Leader.queued() {
			return &Assign{Job: key, Worker: "w"}
		}
		return nil
	}
	finish := func(outcome spec.Outcome, outputs ...string) func() any {
		return func() any {
			ref := blob.Ref{Owner: blob.AttemptOwner(r.Leader.LastFence), Hash: blob.Sum(nil), Size: 9}
			return &Finish{
				Fence: r.Leader.LastFence, Outcome: outcome, Outputs: outputs, LogEnd: 4, Usage: execution.Usage{CPU: time.Second, MaxMemory: 1 << 20},
				Artifacts: &execution.Artifacts{Manifest: ref, Content: ref, Files: 1, Paths: []execution.ArtifactPath{{Path: "out"}}},
			}
		}
	}
	var child *record.ArchivedRun
	archive := func(kind record.SegmentKind, number uint64) func() any {
		return func() any {
			run := r.Leader.RunAt(number)
			child = r.Leader.Clone().Export(run)
			return &Archive{From: r.Leader.Clone(), Segment: record.Segment{Kind: kind, File: file(), Count: 1, Stubs: record.PackStubs([]record.Stub{run.Stub()})}}
		}
	}
	restoreChild := func() any {
		op := r.Leader.AwaitedRestore()
		op.Restore.Run = child
		return op
	}
	r.play(t,
		NewTestWorker("w"), &DescribeWorker{Name: "w", Capabilities: []string{execution.ArtifactsCapability}},
		must(NewSubmit("cached", parsed(`jobs: [{id: a, command: x, cache: true, artifacts: out}]`), nil, "")),
		assign, finish(spec.OutcomeCompleted, "n=1"), archive(record.OtherRuns, 1),
		must(NewPutWorkflow(parsed(`{name: child, jobs: [{id: a, command: x, artifacts: out}]}`), "")),
		must(NewSubmit("parent", parsed(`jobs: [{id: a, type: workflow, workflow: child}]`), nil, "")),
		assign, finish(spec.OutcomeFailed), archive(record.FailedRuns, 3), &Retry{Run: "parent"}, restoreChild,
		assign, finish(spec.OutcomeCompleted),
		must(NewSubmit("hit", parsed(`jobs: [{id: a, command: x, cache: true, artifacts: out}]`), nil, "")),
		&evictResults{Run: 1},
		func() any {
			return &storeLateLog{Tenant: spec.DefaultTenant, Run: "cached", Late: record.LateLog{Worker: "w", Log: record.Log{Run: 1, Fence: 1, End: 4, Size: 4, Pack: file()}}}
		},
		&DeleteRun{Run: "cached"},
		func() any {
			return &Archive{From: r.Leader.Clone(), Segment: record.Segment{Kind: record.AuditRecords, File: file(), Count: 2, First: 1, Last: 2}}
		},
		func() any { return &PruneSegment{Segment: r.Leader.LastSegment} },
		&SetTenant{Name: spec.DefaultTenant, MaxOpenJobs: new(3)},
		must(NewSubmit("wide", parsed(`jobs: [{id: a, command: x, artifacts: out}, {id: b, command: x, depends_on: a, each: a.list}]`), nil, "")),
		assign, finish(spec.OutcomeCompleted, "list=[1,2,3,4,5]"),
	)
	for id, want := range map[string]spec.RunState{"parent": spec.RunCompleted, "hit": spec.RunCompleted, "wide": spec.RunFailed} {
		if stub, _, _ := r.Leader.Locate(spec.DefaultTenant, id); stub.State != want {
			t.Errorf("%s is %s, want %s", id, stub.State, want)
		}
	}
}
