package logread

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker/logs"
)

// The shared compressor makes its channels on first use, which must not be in a bubble.
func TestMain(m *testing.M) {
	_, _ = logpack.Find(logpack.Encode([]logpack.Piece{{Data: []byte("x")}}), 0, 0)
	m.Run()
}

// rig joins a worker's logs to a state and to readers. Job i has the fence i+1.
type rig struct {
	*testing.T
	dir    string
	limits logs.Limits
	worker *logs.Store
	state  *fsm.State
	draft  *fsm.Draft
	blobs  map[blob.Key][]byte
	// sent counts the bytes of all spans, and gets the packs that were read.
	sent int64
	gets int
	down error
}

func newRig(t *testing.T, jobs int, limit int64) *rig {
	r := &rig{T: t, dir: filepath.Join(t.TempDir(), "logs"), state: fsm.New(), blobs: map[blob.Key][]byte{}}
	r.limits = logs.Limits{LogBytes: limit, TotalBytes: 1 << 30, Count: 1 << 20, Age: time.Hour}
	r.draft = r.state.Draft(1, time.Unix(1, 0), 0)
	r.draft.Do(&fsm.Upgrade{Format: fsm.Format})
	r.draft.Do(&fsm.AddWorker{Worker: record.Worker{Name: "w"}})
	w := new(spec.Workflow)
	for i := range jobs {
		w.Jobs = append(w.Jobs, spec.Job{ID: fmt.Sprint("j", i), Command: spec.Command{Shell: "true"}})
	}
	op, err := fsm.NewSubmit("r", w, nil, "")
	r.must(err)
	_, err = r.draft.Write(fsm.Request{Tenant: spec.DefaultTenant, Op: op})
	r.must(err)
	for i := range jobs {
		r.draft.Do(&fsm.Assign{Job: record.NewJobKey(1, int32(i)), Worker: "w"})
	}
	r.boot("c")
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// boot starts a new process on the folder, and tells the old one nothing.
func (r *rig) boot(cluster string) {
	worker, err := logs.Open(r.dir, r.limits)
	r.must(err)
	r.Cleanup(func() { _ = worker.Close() })
	r.worker = worker
	worker.Join(cluster)
	worker.StartStoring()
}

func (r *rig) begin(fence uint64, secrets ...string) *logs.Log {
	return r.worker.Begin(wire.LogName{Fence: fence, Workspace: 1}, secrets)
}

func (r *rig) end(fence uint64, log *logs.Log) {
	_, err := log.Close()
	r.must(err)
	r.draft.Do(&fsm.Finish{Fence: fence, Outcome: spec.OutcomeCompleted, LogEnd: log.Printed() + 1})
}

// round lets a second pass, and stores all that is due.
func (r *rig) round() (count int) {
	time.Sleep(time.Second)
	for more := true; more; {
		var packs []*logs.Pack
		packs, more = r.worker.Packs(time.Now())
		for _, pack := range packs {
			r.store(pack)
		}
		r.worker.Stored(packs)
		count += len(packs)
	}
	return count
}

func (r *rig) store(pack *logs.Pack) {
	ref := blob.Ref{Owner: r.state.NewUpload(uint64(len(r.blobs))), Hash: blob.Sum(pack.Data), Size: int64(len(pack.Data))}
	r.blobs[ref.Key()] = pack.Data
	var spans []record.Log
	for _, s := range pack.Spans {
		spans = append(spans, record.Log{Run: s.Workspace, Fence: s.Fence, Start: s.Start, End: s.End, Size: s.Size, Head: s.Head, Resume: s.Resume})
		r.sent += s.End - s.Start
	}
	if !r.draft.StoreLogs(ref, spans) {
		r.Fatal("the pack was refused")
	}
}

func (r *rig) Get(_ context.Context, key blob.Key, _ []byte) ([]byte, error) {
	if r.gets++; r.blobs[key] == nil {
		return nil, blob.ErrNotFound
	}
	return r.blobs[key], r.down
}

func (r *rig) stored(fence uint64) *Stored {
	a := r.state.AttemptIn(r.state.RunAt(1), fmt.Sprint("j", fence-1), fence)
	return NewStored(&Packs{Store: r}, *a, r.state.LogSpans(1, fence))
}

type source func(wire.LogRequest) (wire.LogChunk, error)

func (r *rig) fromStore(fence uint64) source {
	s := r.stored(fence)
	return func(request wire.LogRequest) (wire.LogChunk, error) { return s.Read(r.Context(), request) }
}

func (r *rig) fromWorker(fence uint64) source {
	return func(request wire.LogRequest) (wire.LogChunk, error) {
		request.Fence = fence
		return r.worker.Read(r.Context(), request), nil
	}
}

// copyLog reads as a client does that does not follow, and appends the flags that it saw.
func copyLog(t *testing.T, f Filter, request wire.LogRequest, from source) string {
	t.Helper()
	var text, flags strings.Builder
	for {
		chunk, err := f.Read(request, from)
		if err != nil {
			t.Fatal(err)
		}
		text.Write(chunk.Data)
		if chunk.Truncated {
			flags.WriteString("<truncated>")
		}
		if chunk.Gone {
			flags.WriteString("<gone>")
		}
		if chunk.Done || len(chunk.Data) == 0 && chunk.Next == request.Offset {
			return text.String() + flags.String()
		}
		request = wire.LogRequest{Offset: chunk.Next}
	}
}

func (r *rig) want(fence uint64, want string) {
	r.Helper()
	if got := copyLog(r.T, Filter{}, wire.LogRequest{}, r.fromStore(fence)); got != want {
		r.Fatalf("the store has %.300q of log %d, and should have %.300q", got, fence, want)
	}
}

func TestTheStoreGivesWhatTheWorkerGives(t *testing.T) {
	for seed := range uint64(12) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			limit := []int64{1 << 10, 100 << 10, 600 << 10, 5 << 20}[seed%4]
			r := newRig(t, 2, limit)
			running := []*logs.Log{r.begin(1), r.begin(2)}
			for i := range 40 {
				line := fmt.Appendf(nil, "%d %s\n", i, strings.Repeat("x", 200+random.IntN(2000)))
				text := bytes.Repeat(line, 1+random.IntN(1+int(limit)/len(line)/(1+random.IntN(20))))
				_, _ = running[random.IntN(2)].Write(text[:1+random.IntN(len(text))])
				if time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond); random.IntN(3) == 0 {
					r.round()
				}
			}
			r.end(1, running[0])
			r.end(2, running[1])
			if seed%3 == 0 {
				r.boot("c")
			}
			r.round()
			r.must(r.state.CheckInvariants())
			if left := r.worker.Unstored(); left != 0 || !r.stored(1).Whole() || !r.stored(2).Whole() {
				t.Fatalf("seed %d: %d bytes are left, or a log is not whole", seed, left)
			}
			for _, request := range []wire.LogRequest{{}, {Lines: 1}, {Lines: 300}, {Offset: random.Int64N(running[0].Printed())}} {
				f := Filter{timestamps: request.Lines != 1}
				got, want := copyLog(t, f, request, r.fromStore(1)), copyLog(t, f, request, r.fromWorker(1))
				if got != want || strings.HasPrefix(got, "- ") || strings.Contains(got, "\n- ") {
					t.Fatalf("seed %d, %+v: the store gives %d bytes and the worker %d:\n%.200q\n%.200q", seed, request, len(got), len(want), got, want)
				}
			}
		})
	}
}

func TestBriefLogsShareAPackAndFewRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const jobs = 1500
		r := newRig(t, jobs, 1<<20)
		for fence := uint64(1); fence <= jobs; fence++ {
			log := r.begin(fence)
			if fence%10 != 0 {
				fmt.Fprintln(log, strings.Repeat("job ", 50), fence)
			}
			r.end(fence, log)
		}
		before := r.state.Sizes().Total()
		packs := r.round()
		if after := r.state.Sizes().Total(); packs != 1 || after <= before || after-before > 5*jobs {
			t.Fatalf("%d packs, and the state grew by %d bytes", packs, after-before)
		}
		for fence := uint64(1); fence <= jobs; fence += 7 {
			want := fmt.Sprintln(strings.Repeat("job ", 50), fence)
			if fence%10 == 0 {
				want = ""
			}
			r.want(fence, want)
		}
		r.draft.Do(&fsm.Prune{Run: 1})
		r.must(r.state.CheckInvariants())
		if files, _ := r.state.StoredTotals(); files != 0 {
			t.Errorf("%d packs are kept after the run", files)
		}
	})
}

func TestALineASecondKeepsFewSpans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 64<<10)
		log := r.begin(1)
		for i := range 1500 {
			fmt.Fprintf(log, "%099d\n", i)
			r.round()
			spans, kept := r.state.LogSpans(1, 1), int64(0)
			for _, span := range spans {
				kept += span.End - span.Start
			}
			if files, _ := r.state.StoredTotals(); len(spans) > 16 || files > len(spans) || kept > 2*r.limits.LogBytes {
				t.Fatalf("after %d lines there are %d spans of %d bytes in %d packs", i, len(spans), kept, files)
			}
		}
		if r.sent > 10*log.Printed() {
			t.Errorf("%d bytes were sent for %d", r.sent, log.Printed())
		}
		r.want(1, copyLog(t, Filter{}, wire.LogRequest{}, r.fromWorker(1))+"<gone>")
	})
}

func TestALogWithoutEndIsSentSlowlyAndMendedAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 6<<20)
		log, burst := r.begin(1), bytes.Repeat([]byte(strings.Repeat("y", 1023)+"\n"), 2<<10)
		for i := range 8 {
			_, _ = log.Write(burst)
			fmt.Fprintln(log, "burst", i)
			before := r.sent
			if r.round(); i > 2 && r.sent-before > 1<<20 {
				t.Fatalf("burst %d sent %d bytes", i, r.sent-before)
			}
			r.gets = 0
			if got := copyLog(t, Filter{}, wire.LogRequest{Lines: 1}, r.fromStore(1)); got != fmt.Sprintf("burst %d\n<gone>", i) || r.gets > 2 {
				t.Fatalf("the last line is %.100q, from %d packs", got, r.gets)
			}
		}
		if got := copyLog(t, Filter{}, wire.LogRequest{}, r.fromStore(1)); !strings.Contains(got, "bytes are missing here]") {
			t.Error("a hole is not shown")
		}
		r.end(1, log)
		r.round()
		r.want(1, copyLog(t, Filter{}, wire.LogRequest{}, r.fromWorker(1)))
	})
}

func TestALostLogIsShownOnceWithItsTail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 4, 1<<20)
		for fence := range uint64(4) {
			log := r.begin(fence+1, "hunter2")
			fmt.Fprint(log, "one hun")
			r.round()
			fmt.Fprint(log, "ter2\ntwo\n")
			r.round()
			fmt.Fprint(log, "three\n")
			if fence < 3 {
				_, _ = log.Close()
				r.boot("another cluster")
				r.boot("c")
			}
		}
		lose := func(fence uint64, tail string, end int64) {
			r.draft.Do(&fsm.Finish{Fence: fence, Outcome: spec.OutcomeLost, Exit: &record.Exit{Tail: tail}, LogEnd: end + 1})
		}
		lose(1, "one ***\n", 8)
		lose(2, "two\nthree\n", 18)
		lose(3, "late\n", 105)
		lose(4, "", -1)
		r.boot("c")
		r.round()
		r.want(1, "one ***\ntwo\n<gone>")
		r.want(2, "one ***\ntwo\nthree\n<gone>")
		r.want(3, "one ***\ntwo\n\n[titan: 88 bytes are missing here]\nlate\n<truncated><gone>")
		// The next process has sent the rest, but cannot know that it is all.
		r.want(4, "one ***\ntwo\nthree\n<gone>")
	})
}

func TestALostPackIsSaidToBeMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 64<<20)
		log := r.begin(1)
		for _, letter := range []string{"a", "b", "c"} {
			fmt.Fprintln(log, strings.Repeat(letter, 600<<10-1))
			r.round()
		}
		r.end(1, log)
		r.round()
		r.down = errors.New("no majority")
		if _, err := r.fromStore(1)(wire.LogRequest{}); !errors.Is(err, r.down) {
			t.Fatalf("a store that is down gives %v", err)
		}
		r.down = nil
		spans := r.state.LogSpans(1, 1)
		delete(r.blobs, spans[1].Pack.Key())
		a, c := strings.Repeat("a", 600<<10-1)+"\n", strings.Repeat("c", 600<<10-1)+"\n"
		r.want(1, a+"\n[titan: 614400 bytes are missing here]\n"+c+"<truncated>")
		r.blobs[spans[2].Pack.Key()] = []byte("not a pack")
		r.want(1, a+"<gone>")
	})
}
