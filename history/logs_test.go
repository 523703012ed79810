package history

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// In these tests run n has one attempt, with the fence n, and a pack is any bytes.

func (r *rig) storeLog(n uint64, pack []byte) {
	ref := r.store(pack)
	r.commit(func(d *fsm.Draft, _ *fsm.State) { d.StoreLogs(ref, []record.Log{{Run: n, Fence: n, End: 9, Size: 9}}) })
}

func (r *rig) packOf(n uint64) (pack []byte) {
	for _, span := range must(r.read().JobLog("t", fmt.Sprint(n), "a", n)).Spans {
		if pack = must(r.files.Get(r.Context(), span.Pack.Key(), nil)); span.Section != nil {
			pack = pack[span.Section.Offset:][:span.Section.Length]
		}
	}
	return pack
}

func (r *rig) runOnce(n uint64) {
	must(r.write("t", "ann", submission(fmt.Sprint(n), oneJob, nil, nil)))
	r.work(0, quickly)
}

func (r *rig) stores(text []byte) bool {
	for info := range r.files.List(r.Context()) {
		if bytes.Contains(must(r.files.Get(r.Context(), info.Key, nil)), text) {
			return true
		}
	}
	return false
}

func TestSmallPacksAreCopiedAndLargeOnesKept(t *testing.T) {
	r := newRig(t)
	packs := map[uint64][]byte{}
	for n := uint64(1); n <= 40; n++ {
		packs[n] = blobtest.Bytes(byte(n), format.SmallPackBytes-39+int(n))
		r.runOnce(n)
		r.storeLog(n, packs[n])
	}
	check := func(when string, wantFiles int) {
		r.archive()
		r.sweep()
		for n, pack := range packs {
			if !bytes.Equal(r.packOf(n), pack) {
				t.Fatalf("%s: run %d has another pack", when, n)
			}
		}
		if files, _ := r.Stale().StoredTotals(); files != wantFiles {
			t.Errorf("%s: %d files are stored", when, files)
		}
	}
	check("two segments, three blobs of copies, and the large pack", 6)
	for _, n := range []uint64{7, 40} {
		deleted := packs[n]
		delete(packs, n)
		must(r.write("t", "ann", &fsm.DeleteRun{Run: fmt.Sprint(n)}))
		if check("after a delete", 6-int(n/40)); r.stores(deleted) {
			t.Errorf("the log of run %d is still stored", n)
		}
	}
}

func TestADeletedRunsLogLeavesThePackThatItShared(t *testing.T) {
	r := newRig(t)
	r.runOnce(1)
	r.runOnce(2)
	shared := r.store(logpack.Encode([]logpack.Piece{{Fence: 1, Data: []byte("a secret")}, {Fence: 2, Data: []byte("harmless")}}))
	r.commit(func(d *fsm.Draft, _ *fsm.State) {
		d.StoreLogs(shared, []record.Log{{Run: 1, Fence: 1, End: 8, Size: 8}, {Run: 2, Fence: 2, End: 8, Size: 8}})
	})
	r.archive()
	must(logpack.Find(r.packOf(1), 1, 0))
	must(r.write("t", "ann", &fsm.DeleteRun{Run: "1"}))
	r.archive()
	if piece, err := logpack.Find(r.packOf(2), 1, 0); err == nil {
		t.Errorf("the pack still has %q", piece.Data)
	}
	must(logpack.Find(r.packOf(2), 2, 0))
}

func TestALogThatArrivesWhileItsRunIsArchivedIsKept(t *testing.T) {
	r := newRig(t)
	r.runOnce(1)
	r.runOnce(2)
	written := r.nextSegment()
	r.storeLog(1, []byte("meanwhile"))
	must(r.write("", "", written))
	if r.Stale().RunAt(1) == nil || r.Stale().RunAt(2) != nil {
		t.Fatal("only the run that gained a log should have stayed")
	}
	r.archive()
	for worker, text := range map[string]string{"w": "afterwards", "another": "forged"} {
		ref := r.store([]byte(text))
		r.commit(func(d *fsm.Draft, _ *fsm.State) {
			d.StoreLateLog(ref, "t", "2", record.LateLog{Log: record.Log{Fence: 2, End: int64(len(text) % 8), Size: 9}, Worker: worker})
		})
	}
	for _, when := range []string{"archived", "brought back", "archived again"} {
		r.sweep()
		if one, two := string(r.packOf(1)), string(r.packOf(2)); one != "meanwhile" || two != "afterwards" {
			t.Errorf("%s: the logs are %q and %q", when, one, two)
		}
		if when == "archived" {
			must(r.write("t", "ann", &fsm.Retry{Run: "2", Job: "a"}))
			must(r.write("t", "ann", &fsm.Cancel{Run: "2"}))
		} else {
			r.archive()
		}
		must(0, r.Stale().CheckInvariants())
	}
}

func TestARunWaitsForTheLogOfAWorkerThatIsStillThere(t *testing.T) {
	r := newRig(t)
	for n := uint64(1); n <= 2; n++ {
		must(r.write("t", "ann", submission(fmt.Sprint(n), oneJob, nil, nil)))
		r.commit(func(d *fsm.Draft, _ *fsm.State) {
			d.Do(&fsm.DescribeWorker{Name: "w", Capabilities: []string{wire.StoresLogs}})
			d.Do(&fsm.Assign{Job: record.NewJobKey(n, 0), Worker: "w"})
			d.Do(&fsm.Finish{Fence: n, Outcome: spec.OutcomeCompleted, LogEnd: 10})
		})
	}
	for want, next := range []func(){
		func() {},
		func() { r.storeLog(1, []byte("whole")) },
		func() { r.commit(func(d *fsm.Draft, _ *fsm.State) { d.Do(&fsm.RemoveWorker{Name: "w"}) }) },
	} {
		next()
		if r.archive(); r.Stale().Archived(record.OtherRuns) != want {
			t.Fatalf("%d runs are archived, and %d should be", r.Stale().Archived(record.OtherRuns), want)
		}
	}
}

func TestARunDoesNotWaitForALaterWorkerWhoseLeaderHadASlowClock(t *testing.T) {
	r := newRig(t)
	describe := &fsm.DescribeWorker{Name: "w", Capabilities: []string{wire.StoresLogs}}
	must(r.write("t", "ann", submission("1", oneJob, nil, nil)))
	r.commit(func(d *fsm.Draft, _ *fsm.State) {
		d.Do(describe)
		d.Do(&fsm.Assign{Job: record.NewJobKey(1, 0), Worker: "w"})
		d.Do(&fsm.Finish{Fence: 1, Outcome: spec.OutcomeCompleted, LogEnd: 10})
	})
	r.now = r.now.Add(-time.Minute)
	r.commit(func(d *fsm.Draft, _ *fsm.State) {
		d.Do(&fsm.RemoveWorker{Name: "w"})
		d.Do(&fsm.AddWorker{Worker: record.Worker{Name: "w", Slots: 1}})
		d.Do(describe)
	})
	r.now = r.now.Add(time.Hour)
	if r.archive(); r.Stale().Archived(record.OtherRuns) != 1 {
		t.Error("the run waits for a log that went with the earlier worker")
	}
}
