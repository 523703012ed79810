package fsm

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// answer commits a request, and returns its reply and the code of its refusal.
func (r *Rig) answer(t *testing.T, id string, op Op) (Reply, spec.Code) {
	t.Helper()
	reply, refused, broken := r.Write(id, op)
	check(t, broken)
	if e, ok := errors.AsType[*spec.Error](refused); ok {
		return reply, e.Code
	}
	check(t, refused)
	return reply, ""
}

func chain(jobs, commandBytes int) *spec.Workflow {
	w := &spec.Workflow{}
	for i := range jobs {
		j := spec.Job{ID: fmt.Sprint("j", i), Command: spec.Command{Shell: strings.Repeat("x", commandBytes)}}
		if i > 0 {
			j.DependsOn = []string{w.Jobs[i-1].ID}
		}
		w.Jobs = append(w.Jobs, j)
	}
	return w
}

func drafted(s *State, term uint64, op Op) [][]byte {
	d := s.Clone().Draft(term, testEpoch, 0)
	must(d.Write(Request{Tenant: "t", Op: op}))
	return d.Entries()
}

func TestAnEntryHoldsOnlyInItsTermAndOnItsBase(t *testing.T) {
	s := New()
	first := drafted(s, 1, must(NewSubmit("first", chain(1, 1), nil, "")))[0]
	rival := drafted(s, 1, must(NewSubmit("rival", chain(1, 1), nil, "")))[0]
	check(t, s.ApplyLog(1, 2, first))
	if s.Sequence() != 0 || s.Index() != 1 {
		t.Fatal("an entry that was appended in a later term took effect")
	}
	check(t, s.ApplyLog(2, 1, first))
	check(t, s.ApplyLog(3, 1, rival))
	if runs := s.runs.Values(); len(runs) != 1 || runs[0].ID != "first" {
		t.Fatalf("got %+v", runs)
	}
}

func TestALargeRunIsUnseenUntilItsLastPart(t *testing.T) {
	s := New()
	parts := drafted(s, 1, must(NewSubmit("big", chain(30, 50_000), nil, "")))
	if len(parts) != 3 {
		t.Fatalf("got %d parts", len(parts))
	}
	for i, part := range parts {
		if _, err := s.FindRun("t", "big"); err == nil || len(part) > MaxEntryBytes {
			t.Fatalf("before part %d, of %d bytes, the run is there: %t", i, len(part), err == nil)
		}
		if i == 2 {
			abandoned := s.Clone()
			check(t, abandoned.ApplyLog(9, 2, drafted(abandoned, 2, must(NewPutValue("k", spec.ValueWrite{})))[0]))
			if len(abandoned.Stage) != 0 {
				t.Fatal("the next leader's entry left the parts staged")
			}
		}
		check(t, s.ApplyLog(uint64(i+1), 1, part))
		var snapshot bytes.Buffer
		check(t, s.WriteSnapshot(&snapshot))
		s = must(ReadSnapshot(&snapshot))
	}
	if counts := s.RunByID("t", "big").Counts.ByState(); counts[spec.JobQueued] != 1 || counts[spec.JobWaiting] != 29 {
		t.Fatalf("got %v", counts)
	}
}

func TestARepeatedRequestGetsItsFirstAnswer(t *testing.T) {
	r := NewRig()
	submit := must(NewSubmit("r", chain(1, 1), nil, ""))
	r.answer(t, "submit", submit)
	r.answer(t, "cancel", &Cancel{Run: "r"})
	check(t, r.Do(&Prune{Run: 1}))
	r.Now = r.Now.Add(9 * time.Minute)
	if reply, _ := r.answer(t, "submit", submit); !reply.Created || r.Leader.runs.Len() != 0 {
		t.Fatalf("the repeat of a submit whose run is pruned got %+v, and left %d runs", reply, r.Leader.runs.Len())
	}

	create := must(NewPutValue("lock", spec.ValueWrite{Value: "mine", IfRevision: new(uint64)}))
	r.answer(t, "first", create)
	_, refused := r.answer(t, "second", create)
	r.answer(t, "", &DeleteValue{Key: "lock"})
	if _, again := r.answer(t, "second", create); refused != spec.CodeConflict || again != refused {
		t.Fatalf("a refused request got %q, and its delayed copy %q", refused, again)
	}
}

func TestOutcomesAreForgottenAfterTenMinutes(t *testing.T) {
	r := NewRig()
	check(t, r.commit(func(d *Draft, _ *State) {
		for i := range format.MinOutcomes + 50 {
			_, _ = d.Write(Request{ID: fmt.Sprint(i), Tenant: "t", Op: &DeleteValue{Key: "k"}})
		}
	}))
	for _, step := range []struct {
		wait time.Duration
		kept int
	}{{format.OutcomeLife - 1, format.MinOutcomes + 50}, {1, format.MinOutcomes}} {
		r.Now = r.Now.Add(step.wait)
		check(t, r.Do(&Expire{}))
		if got := r.Leader.outcomes.Len(); got != step.kept {
			t.Fatalf("kept %d outcomes, want %d", got, step.kept)
		}
	}
}

func TestAFullClusterRefusesUntilThereIsRoom(t *testing.T) {
	r := NewRig()
	r.maxOpen = 3
	second := must(NewSubmit("second", chain(2, 1), nil, ""))
	r.answer(t, "", must(NewSubmit("first", chain(2, 1), nil, "")))
	if _, code := r.answer(t, "id", second); code != spec.CodeFull {
		t.Fatalf("got %q", code)
	}
	r.answer(t, "", &Cancel{Run: "first"})
	if reply, code := r.answer(t, "id", second); !reply.Created {
		t.Fatalf("got %q", code)
	}
}

func TestShippedFilesStayWhileReferredTo(t *testing.T) {
	r := NewRig()
	files := must(bundle.PackFiles(map[string][]byte{"tools/run.py": []byte("print(1)")}))
	submit := func(file string) Op {
		return must(NewSubmit("r", &spec.Workflow{Jobs: []spec.Job{{ID: "a", File: file, Args: []string{"x y"}}}}, nil, bundle.Hash(files)))
	}
	r.answer(t, "", must(NewPutBundle(files)))
	if _, code := r.answer(t, "", submit("missing.py")); code != spec.CodeInvalid {
		t.Fatalf("a file that was not shipped got %q", code)
	}
	r.answer(t, "", submit("./tools/run.py"))
	r.Now = r.Now.Add(time.Hour)
	for _, c := range []Command{&Expire{}, NewTestWorker("w"), &Assign{Job: record.NewJobKey(1, 0), Worker: "w"}} {
		check(t, r.Do(c))
	}
	launch, _ := r.Leader.Launch(1)
	if data, _ := r.Leader.Bundle(1, bundle.Hash(files)); !bytes.Equal(data, files) || fmt.Sprint(launch.Dir, launch.Argv) != "tools[python3 -u ./run.py x y]" {
		t.Fatalf("got %d bytes and %+v", len(data), launch)
	}
	for _, c := range []Command{&Finish{Fence: 1, Outcome: spec.OutcomeCompleted}, &Prune{Run: 1}, &Expire{}} {
		check(t, r.Do(c))
	}
	if r.Leader.bundles.Len() != 0 {
		t.Fatal("the files outlived their run")
	}
}

func TestTheStoreExpiresAndHasAQuota(t *testing.T) {
	s, now := New(), testEpoch
	d := s.Draft(1, now, 0)
	put := func(tenant, key string) error {
		_, err := d.Write(Request{Tenant: tenant, Op: must(NewPutValue(key, spec.ValueWrite{Value: strings.Repeat("v", spec.MaxValueBytes), TTL: spec.Duration(time.Minute)}))})
		return err
	}
	stored := 0
	for put("t", fmt.Sprint(stored)) == nil {
		stored++
	}
	if want := format.StoreQuota/spec.MaxValueBytes - 1; stored != want || put("t", "0") != nil || put("other", "0") != nil {
		t.Fatalf("stored %d values, want %d and room to replace one or to serve another tenant", stored, want)
	}
	s.Draft(1, now.Add(time.Minute), 0).Do(&Expire{})
	if s.values.Len() != 0 {
		t.Fatalf("%d values outlived their ttl", s.values.Len())
	}
}

func TestRebasePassesEveryEarlierFence(t *testing.T) {
	r := NewRig()
	r.answer(t, "", must(NewSubmit("r", chain(1, 1), nil, "")))
	check(t, r.Do(NewTestWorker("w")))
	check(t, r.Do(&Assign{Job: record.NewJobKey(1, 0), Worker: "w"}))
	first, second := r.Leader.Clone(), r.Leader.Clone()
	running := first.Rebase(r.Now)
	second.Rebase(r.Now.Add(time.Second))
	if running != 1 || first.queue.Len() != 1 || len(first.WorkerNames()) != 0 {
		t.Fatalf("%d attempts were running, and %d jobs are queued", running, first.queue.Len())
	}
	if first.LastFence < fenceLeap || second.LastFence < first.LastFence+1_000_000 || second.LastFence >= 1<<53 {
		t.Fatalf("two restores of one backup got fences %d and %d", first.LastFence, second.LastFence)
	}
}

func TestCheckInvariantsFindsDamage(t *testing.T) {
	for name, damage := range map[string]func(s *State){
		"a wrong count of parents":     func(s *State) { s.editJob(record.NewJobKey(1, 1)).Unmet++ },
		"a field of a later format":    func(s *State) { s.workers.Set("w", &record.Worker{Name: "w", Capabilities: []string{"wings"}}) },
		"a job outside the queue":      func(s *State) { s.queue.Clear() },
		"a child before its parent":    func(s *State) { s.begin(s.editRun(1), s.editJob(record.NewJobKey(1, 1))) },
		"a job that waits for nothing": func(s *State) { s.move(s.editRun(1), s.editJob(record.NewJobKey(1, 0)), record.Waiting, nil) },
	} {
		r := NewRig()
		r.answer(t, "", must(NewSubmit("r", chain(2, 1), nil, "")))
		if damage(r.Leader); r.Leader.CheckInvariants() == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
}
