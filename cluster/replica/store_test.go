package replica

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/blob/transfer"
	faulty "github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/disk/disktest"
	"github.com/titan/titan/fsm"
)

// settled is a store whose writes have reached every server when they return, so that
// the test can then damage or delete every copy.
type settled struct {
	*node
	lab *lab
}

func (s settled) Put(ctx context.Context, key blob.Key, data []byte) error {
	defer s.lab.settle(s.node)
	return s.node.Put(ctx, key, data)
}

func TestConformance(t *testing.T) {
	l := newLab(t, "a", "b", "c")
	blobtest.Conformance(t, settled{l.node("a"), l}, func(key blob.Key) { l.damage(key, "a", "b", "c") })
}

func TestAWriteNeedsAMajorityOfTheVoters(t *testing.T) {
	l := newLab(t, "a", "b", "c")
	l.add("learner", false, nil)
	key, data := sample(1, 1000)
	l.node("c").stop()
	l.must(l.node("a").Put(t.Context(), key, data))
	l.wantGood(key, "a", "b")

	l.node("b").stop()
	err := l.node("a").Put(t.Context(), key, data)
	if err == nil || errors.Is(err, blob.ErrFull) || !strings.Contains(err.Error(), "server b") {
		t.Errorf("with one voter and a non-voter, a write gives %v", err)
	}
}

func TestAWriteIsRefusedOnlyWhenTooManyDisksAreFull(t *testing.T) {
	l := newLab(t, "b", "c")
	a := l.add("a", true, full)
	key, data := sample(1, 1<<20)
	l.must(a.Put(t.Context(), key, data))
	l.wantGood(key, "b", "c")

	l.node("c").stop()
	if err := a.Put(t.Context(), key, data); err == nil || errors.Is(err, blob.ErrFull) {
		t.Errorf("with one disk full and one server away, a write gives %v", err)
	}
	l.add("d", true, full)
	if err := a.Put(t.Context(), key, data); !errors.Is(err, blob.ErrFull) || !strings.Contains(err.Error(), "server d") {
		t.Errorf("with two of four disks full, a write gives %v", err)
	}
}

func TestAServerWithAnOldConfigurationAcknowledgesNothing(t *testing.T) {
	l := newLab(t, "a", "b", "c")
	a, old := l.node("a"), l.configuration()
	a.view.Store(&old)
	l.add("d", true, nil)
	key, data := sample(1, 10)
	if err := a.replicate(t.Context(), key, data); !errors.Is(err, errVotersChanging) {
		t.Fatalf("got %v", err)
	}
	a.view.Store(nil)
	l.must(a.Put(t.Context(), key, data))
}

func TestAHungDiskHoldsUpNoWrite(t *testing.T) {
	device, dir := disktest.Mount(t)
	l := newLab(t, "a", "b")
	c := l.add("c", true, func(c *Config) { c.Dir = dir + "/blobs" })
	l.must(device.Set(faulty.Condition{Stalled: true}))
	var keys []blob.Key
	var writers errgroup.Group
	for i := range 3 * callsPerServer {
		key, data := sample(uint64(i+1), 100)
		keys = append(keys, key)
		// Through the hung server too, whose own copy is just another that is late.
		writers.Go(func() error { return []*node{l.node("a"), c}[i%2].Put(t.Context(), key, data) })
	}
	l.must(errors.Join(writers.Wait(), device.Heal(), c.pass()))
	for _, key := range keys {
		l.wantGood(key, "a", "b", "c")
	}
}

func TestALateCopyOutlastsItsCallersBytes(t *testing.T) {
	key, data := sample(1, 1000)
	budget, own := transfer.NewBudget(1), bytes.Clone(data)
	kept := newSource(key, own, 1)
	kept.detach(budget)
	clear(own)
	if _, err := kept.ReadAt(own, 0); err != nil || !bytes.Equal(own, data) {
		t.Errorf("the copy reads other bytes: %v", err)
	}

	large := make([]byte, blob.ChunkBytes)
	first, second, third := newSource(key, large, 1), newSource(key, large, 1), newSource(key, large, 1)
	first.detach(budget)
	second.detach(budget)
	first.release()
	third.detach(budget)
	_, over := second.ReadAt(own, 0)
	if _, err := third.ReadAt(own, 0); err != nil || !errors.Is(over, errLeftBehind) {
		t.Errorf("past the budget a copy gets %v, and once that is free again %v", over, err)
	}
}

func TestBytesThatChangeOnTheWayAreNotStored(t *testing.T) {
	l := newLab(t, "a", "b")
	key, data := sample(1, 1000)
	crc := newSource(key, data, 0).crc
	data[500]++
	if _, err := (remote{l.node("a").Store, "b"}).put(t.Context(), refOf(key, 1000), crc, transfer.Bytes(data)); err == nil || l.node("b").disk.Has(key) {
		t.Errorf("got %v", err)
	}
}

func TestAReadFindsAGoodCopyAndRepairsItsOwn(t *testing.T) {
	l := newLab(t, "a", "b", "c")
	a := l.node("a")
	damaged, missing := l.plant(1, 1000, "a", "b", "c"), l.plant(2, 1000, "c")
	l.damage(damaged, "a", "b")
	for _, key := range []blob.Key{damaged, missing} {
		if data, err := a.Get(t.Context(), key, nil); err != nil || blob.Sum(data) != key.Hash {
			t.Fatal(err)
		}
		l.wantGood(key, "a")
	}
	l.must(l.node("b").pass())
	l.wantGood(damaged, "b")

	// The server that is away may have the last copy, unless that is garbage anyway.
	last := l.plant(3, 10, "c")
	l.node("c").stop()
	if _, err := a.Get(t.Context(), last, nil); err == nil || errors.Is(err, blob.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	l.closeAttempts(3)
	if _, err := a.Get(t.Context(), last, nil); !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("garbage gives %v", err)
	}
}

func TestANewServerFetchesAllThatCanBeHad(t *testing.T) {
	l := newLab(t, "a", "b", "c")
	garbage, onlyB, lost := l.plant(1, 10, "a", "b"), l.plant(2, 1<<20, "b"), l.plant(3, 10, "a", "b")
	halfDamaged := l.plant(4, 10, "a", "b")
	l.damage(lost, "a", "b")
	l.damage(halfDamaged, "a")
	l.closeAttempts(1)
	l.node("c").stop()

	cramped := l.add("cramped", false, full)
	if err := cramped.pass(); !errors.Is(err, blob.ErrFull) || cramped.passes.missing.Load() != 3 {
		t.Errorf("a full server lacks %d blobs, and says %v", cramped.passes.missing.Load(), err)
	}
	d := l.add("d", false, nil)
	if d.CaughtUp() {
		t.Error("it has caught up before it began")
	}
	go d.Run(t.Context())
	l.must(d.CatchUp(t.Context()))
	l.wantGood(onlyB, "d")
	l.wantGood(halfDamaged, "d")
	if d.disk.Has(garbage) || d.disk.Has(lost) || !d.CaughtUp() {
		t.Errorf("it has %+v", d.disk.Total())
	}

	l.node("b").stop()
	if err := d.CatchUp(t.Context()); err == nil {
		t.Error("one voter of three was enough to catch up from")
	}
}

func TestAPassListsOnlyWhatDiffers(t *testing.T) {
	l := newLab(t, "a", "b")
	b := l.node("b")
	cost := func() int64 {
		before := b.read.Load()
		l.must(b.pass())
		return b.read.Load() - before
	}
	for fence := range uint64(200) {
		l.plant(fence+1, 10, "a", "b")
	}
	idle := cost()
	key := l.plant(1000, 10, "a")
	if extra := cost() - idle; extra > 1000 {
		t.Errorf("one blob of 10 bytes cost %d", extra)
	}
	l.wantGood(key, "b")

	// What the other lacks is listed once, and not at every pass until it has it.
	l.must(l.node("a").disk.Delete(t.Context(), l.plant(2000, 10, "a", "b")))
	for fence := range uint64(100) {
		l.must(l.node("a").disk.Delete(t.Context(), l.plant(fence+1, 10)))
	}
	if first, second := cost(), cost(); second > idle+100 || first <= second {
		t.Errorf("an idle pass costs %d, and the two after a loss on the other side %d and %d", idle, first, second)
	}
}

func TestASweepRemovesGarbageAndNoticesLosses(t *testing.T) {
	l := newLab(t, "a", "b")
	a := l.node("a")
	l.plant(1, 10, "a", "b")
	damaged, kept := l.plant(2, 10, "a"), l.plant(3, 10, "a", "b")
	l.damage(damaged, "a")
	_ = a.disk.Check(t.Context(), damaged)
	l.must(errors.Join(a.pass(), os.Remove(a.disk.Path(kept))))
	l.closeAttempts(2)
	l.must(errors.Join(a.sweep(), a.pass()))

	var left []blob.Key
	for info, err := range a.disk.List(t.Context()) {
		l.must(err)
		left = append(left, info.Key)
	}
	if !slices.Equal(left, []blob.Key{kept}) || a.disk.Total().Damaged != 0 {
		t.Errorf("%v are left, in %+v", left, a.disk.Total())
	}
}

func TestVerifySaysWhatItCouldNotDo(t *testing.T) {
	l := newLab(t, "a", "b", "c")
	a := l.node("a")
	mended, lost := l.plant(1, 10, "a", "b", "c"), l.plant(2, 10, "a", "b", "c")
	l.damage(mended, "a", "b")
	l.damage(lost, "a", "b", "c")
	check, err := a.Verify(t.Context())
	l.must(err)
	l.wantGood(mended, "a", "b")
	if check.Repaired != 2 || check.LostBlobs != 1 || !slices.Equal(check.Lost[0].Blobs, []string{lost.String()}) || len(check.Problems) > 0 {
		t.Errorf("got %+v", check)
	}

	l.must(a.Delete(t.Context(), lost))
	l.node("c").stop()
	check, err = a.Verify(t.Context())
	l.must(err)
	if check.Sound() || check.LostBlobs != 0 || !strings.Contains(check.Problems[0], "server c") {
		t.Errorf("without a server, got %+v", check)
	}
	status, err := a.Status(t.Context())
	l.must(err)
	if status.Copies != 2 || status.Servers[1].Blobs != 1 || status.Servers[2].Error == "" {
		t.Errorf("without a server, the status is %+v", status)
	}
}

// A restore of a backup without files leaves such a cluster.
func TestStatusCountsNoCopyOfAFileThatEveryServerLacks(t *testing.T) {
	l := newLab(t, "a", "b")
	a, state := l.node("a"), l.after(fsm.New(), &fsm.UpgradeFormat{Format: firstFormat})
	data := []byte("shipped")
	ref := blob.Ref{Owner: state.NewUpload(1), Hash: blob.Sum(data), Size: int64(len(data))}
	op := &fsm.StoreBundle{Hash: ref.Hash.String()}
	op.Files.Archive, op.Files.Outline = ref, ref
	l.state.Store(l.after(state, op))
	for copies, name := range []string{"a", "b"} {
		if status, err := a.Status(t.Context()); err != nil || status.Copies != copies {
			t.Errorf("with %d copies, the status is %+v, %v", copies, status, err)
		}
		l.must(l.node(name).disk.Put(t.Context(), ref.Key(), data))
	}
}
