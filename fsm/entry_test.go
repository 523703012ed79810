package fsm

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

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
func (r *rig) answer(t *testing.T, id string, op Op) (Reply, spec.Code) {
	t.Helper()
	reply, refused, broken := r.write(id, op)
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
	if runs := must(s.Runs("t", RunFilter{}, Paging{})).Items; len(runs) != 1 || runs[0].ID != "first" {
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
		if _, err := s.Run("t", "big"); err == nil || len(part) > MaxEntryBytes {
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
	if counts := must(s.Run("t", "big")).Counts; counts[spec.JobQueued] != 1 || counts[spec.JobWaiting] != 29 {
		t.Fatalf("got %v", counts)
	}
}

func TestWhatANewerReleaseWroteStopsTheServer(t *testing.T) {
	unknown := append(envelope{Format: 1, Term: 1}.wrap(nil), 0xa3, 'n', 'e', 'w', 0x80)
	newer := New()
	newer.Format = Format + 1
	var snapshot bytes.Buffer
	check(t, newer.WriteSnapshot(&snapshot))
	_, snapshotErr := ReadSnapshot(&snapshot)
	for _, err := range []error{New().ApplyLog(1, 1, unknown), New().ApplyLog(1, 1, envelope{Format: Format + 1}.wrap(nil)), snapshotErr} {
		if err == nil || !strings.Contains(err.Error(), "upgrade this server") {
			t.Errorf("got %v", err)
		}
	}
}

func TestARepeatedRequestGetsItsFirstAnswer(t *testing.T) {
	r := newRig()
	submit := must(NewSubmit("r", chain(1, 1), nil, ""))
	r.answer(t, "submit", submit)
	r.answer(t, "cancel", &Cancel{Run: "r"})
	check(t, r.do(&Prune{Run: 1}))
	r.now = r.now.Add(9 * time.Minute)
	if reply, _ := r.answer(t, "submit", submit); !reply.Created || r.leader.runs.Len() != 0 {
		t.Fatalf("the repeat of a submit whose run is pruned got %+v, and left %d runs", reply, r.leader.runs.Len())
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
	r := newRig()
	check(t, r.commit(func(d *Draft, _ *State) {
		for i := range minOutcomes + 50 {
			_, _ = d.Write(Request{ID: fmt.Sprint(i), Tenant: "t", Op: &DeleteValue{Key: "k"}})
		}
	}))
	for _, step := range []struct {
		wait time.Duration
		kept int
	}{{outcomeLife - 1, minOutcomes + 50}, {1, minOutcomes}} {
		r.now = r.now.Add(step.wait)
		check(t, r.do(&Expire{}))
		if got := r.leader.outcomes.Len(); got != step.kept {
			t.Fatalf("kept %d outcomes, want %d", got, step.kept)
		}
	}
}

func TestAFullClusterRefusesUntilThereIsRoom(t *testing.T) {
	r := newRig()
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
	r := newRig()
	files := must(bundle.PackFiles(map[string][]byte{"tools/run.py": []byte("print(1)")}))
	submit := func(file string) Op {
		return must(NewSubmit("r", &spec.Workflow{Jobs: []spec.Job{{ID: "a", File: file, Args: []string{"x y"}}}}, nil, bundle.Hash(files)))
	}
	r.answer(t, "", must(NewPutBundle(files)))
	if _, code := r.answer(t, "", submit("missing.py")); code != spec.CodeInvalid {
		t.Fatalf("a file that was not shipped got %q", code)
	}
	r.answer(t, "", submit("./tools/run.py"))
	r.now = r.now.Add(time.Hour)
	for _, c := range []Command{&Expire{}, testWorker("w"), &Assign{Job: jobKey(1, 0), Worker: "w"}} {
		check(t, r.do(c))
	}
	launch, _ := r.leader.Launch(1)
	if data, _ := r.leader.Bundle(1, bundle.Hash(files)); !bytes.Equal(data, files) || fmt.Sprint(launch.Dir, launch.Argv) != "tools[python3 -u ./run.py x y]" {
		t.Fatalf("got %d bytes and %+v", len(data), launch)
	}
	for _, c := range []Command{&Finish{Fence: 1, Outcome: spec.OutcomeCompleted}, &Prune{Run: 1}, &Expire{}} {
		check(t, r.do(c))
	}
	if r.leader.bundles.Len() != 0 {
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
	if want := storeQuota/spec.MaxValueBytes - 1; stored != want || put("t", "0") != nil || put("other", "0") != nil {
		t.Fatalf("stored %d values, want %d and room to replace one or to serve another tenant", stored, want)
	}
	s.Draft(1, now.Add(time.Minute), 0).Do(&Expire{})
	if s.values.Len() != 0 {
		t.Fatalf("%d values outlived their ttl", s.values.Len())
	}
}

func TestRebasePassesEveryEarlierFence(t *testing.T) {
	r := newRig()
	r.answer(t, "", must(NewSubmit("r", chain(1, 1), nil, "")))
	check(t, r.do(testWorker("w")))
	check(t, r.do(&Assign{Job: jobKey(1, 0), Worker: "w"}))
	first, second := r.leader.Clone(), r.leader.Clone()
	running := first.Rebase(r.now)
	second.Rebase(r.now.Add(time.Second))
	if running != 1 || first.queue.Len() != 1 || len(first.Workers()) != 0 {
		t.Fatalf("%d attempts were running, and %d jobs are queued", running, first.queue.Len())
	}
	if first.LastFence < fenceLeap || second.LastFence < first.LastFence+1_000_000 || second.LastFence >= 1<<53 {
		t.Fatalf("two restores of one backup got fences %d and %d", first.LastFence, second.LastFence)
	}
}

func TestPagesCoverEveryJobOnce(t *testing.T) {
	r := newRig()
	for _, id := range []string{"a", "b", "c"} {
		r.answer(t, "", must(NewSubmit(id, chain(3, 1), nil, "")))
	}
	var got []string
	for p := (Paging{Limit: 4}); ; {
		page := must(r.leader.Jobs(spec.DefaultTenant, JobFilter{State: spec.JobWaiting}, p))
		for _, j := range page.Items {
			got = append(got, j.Run+"/"+j.ID)
		}
		if p.Cursor, p.Limit = page.Next, 1; p.Cursor == "" {
			break
		}
	}
	if want := "c/j1 c/j2 b/j1 b/j2 a/j1 a/j2"; strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
	if other := must(r.leader.Jobs("other", JobFilter{}, Paging{})); len(other.Items) != 0 {
		t.Fatalf("another tenant sees %d jobs", len(other.Items))
	}
}

func TestCheckInvariantsFindsDamage(t *testing.T) {
	for name, damage := range map[string]func(s *State){
		"a wrong count of parents":     func(s *State) { s.editJob(jobKey(1, 1)).unmet++ },
		"a job outside the queue":      func(s *State) { s.queue.Clear() },
		"a child before its parent":    func(s *State) { s.begin(s.editRun(1), s.editJob(jobKey(1, 1))) },
		"a job that waits for nothing": func(s *State) { s.move(s.editRun(1), s.editJob(jobKey(1, 0)), waiting, nil) },
	} {
		r := newRig()
		r.answer(t, "", must(NewSubmit("r", chain(2, 1), nil, "")))
		if damage(r.leader); r.leader.CheckInvariants() == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
}
