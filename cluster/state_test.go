package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/vmihailenco/msgpack/v5"
	"go.uber.org/goleak"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/cluster/bucket"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m,
		// Raft never answers a future that it had queued when it was shut down.
		goleak.IgnoreTopFunction("github.com/hashicorp/raft.(*deferError).Error"),
		// TestAServerStuckInATransferStops provokes the fault that blocks these two for good.
		goleak.IgnoreTopFunction("github.com/hashicorp/raft.(*Raft).leadershipTransfer"),
		goleak.IgnoreTopFunction("github.com/hashicorp/raft.(*Raft).leaderLoop.func2"),
		// memberlist sees a probe out, for a second or more, after it is shut down.
		goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode"))
}

func TestARestartKeepsEverything(t *testing.T) {
	l := startLab(t, 3)
	l.put("in the snapshot")
	l.converge()
	for _, h := range l.hosts {
		h.compact()
	}
	l.put("in the log")
	id := l.hosts[0].ClusterID()
	for _, h := range l.hosts {
		h.stop()
	}
	l.start()
	for _, h := range l.hosts {
		if state := h.Stale(); !has(state, "in the snapshot") || !has(state, "in the log") || h.ClusterID() != id {
			t.Errorf("%s is ready without its history", h.name)
		}
	}
}

func TestReadersShareABarrier(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	release, before := h.stall(), h.raft.LastIndex()
	var readers sync.WaitGroup
	read := func() {
		_, err := h.Read(t.Context())
		if err != nil && h.folder.Stalled() == 0 && h.leadership.view().leading != nil {
			t.Error(err)
		}
	}
	readers.Go(read)
	until(t, "the first barrier is on its way", func() bool { return h.folder.Stalled() > 0 })
	// These come too late for it. They join the next, and then stop waiting.
	late, cancel := context.WithCancel(t.Context())
	cancel()
	for range 100 {
		if _, err := h.Read(late); err == nil {
			t.Fatal("a read did not wait for a barrier")
		}
	}
	release()
	readers.Wait()
	until(t, "they get a barrier of their own", func() bool { return h.raft.LastIndex() >= before+2 })
	read()
	if used := h.raft.LastIndex() - before; used > 4 {
		t.Errorf("102 reads took %d barriers", used)
	}
}

// A server that lags still refers to blobs that the others have collected.
func TestAFollowerCatchesUpBeforeItTakesABlobForLost(t *testing.T) {
	l := startLab(t, 3)
	follower := l.others(l.leader())[0]
	router := bucket.New(bucket.Config{Node: follower.Node, Disks: follower.Files()})
	collected := blob.Key{Owner: follower.Stale().NewUpload(1), Hash: blob.Sum(nil)}
	notFound := func(key string) func() error {
		return func() error {
			if _, err := router.Get(t.Context(), collected, nil); !errors.Is(err, blob.ErrNotFound) {
				return fmt.Errorf("the blob gives %w", err)
			}
			if !has(follower.Stale(), key) {
				t.Fatalf("the follower gave up on the blob before it had applied %s", key)
			}
			return nil
		}
	}
	// A follower hears of each commit only with the next heartbeat.
	for _, key := range strings.Split("abcdefgh", "") {
		l.put(key)
		eventually(t, "the blob is not found", notFound(key))
	}

	l.cut(follower)
	l.put("missed")
	if _, err := follower.ReadAnywhere(t.Context()); err == nil {
		t.Error("a follower that is cut off takes its state for current")
	}
	l.heal()
	eventually(t, "the blob is not found", notFound("missed"))
}

func TestAMarkIsConfirmedOnlyByALaterEntryOfTheSameLeader(t *testing.T) {
	l := startLab(t, 3)
	l.put("before")
	var h *host
	var confirms func(*fsm.State) bool
	eventually(t, "an entry confirms the mark", func() error {
		h = l.leader()
		if confirms = h.Mark(); confirms(h.Stale()) {
			t.Fatal("a view from before the mark confirms it")
		}
		if l.put("after"); !confirms(h.Stale()) {
			return errors.New("it does not")
		}
		return nil
	})
	l.lead(l.others(h)[0])
	if confirms(h.Stale()) {
		t.Error("a deposed leader confirms it")
	}
}

func TestWaitWakesFewAndMany(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	waiting := func() int {
		h.machine.mu.Lock()
		defer h.machine.mu.Unlock()
		return len(h.machine.waiters)
	}
	for key, count := range map[string]int{"few": 2, "many": 50 * inlineWaiters} {
		var waiters sync.WaitGroup
		for range count {
			waiters.Go(func() {
				if err := h.Wait(t.Context(), func(s *fsm.State) bool { return has(s, key) }); err != nil {
					t.Error(err)
				}
			})
		}
		until(t, "all are waiting", func() bool { return waiting() == count })
		l.put("other", key)
		waiters.Wait()
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := h.Wait(ctx, func(*fsm.State) bool { return false }); !errors.Is(err, context.Canceled) || waiting() != 0 {
		t.Errorf("a cancelled wait returned %v and left %d behind", err, waiting())
	}
	must(t, h.Wait(ctx, func(s *fsm.State) bool { return has(s, "few") }))
}

func TestAnAppendFromAnEarlierTermFails(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	ctx := context.WithValue(t.Context(), termKey{}, h.raft.CurrentTerm()-1)
	mention(t, h.Append(ctx, draft(h.Node, "a", "x")), "leadership changed")
}

func TestLeadRunsAgainAfterAnError(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	h.Lead(ctx, func(ctx context.Context, _ uint64) error {
		if calls++; calls == 1 {
			h.raft.Apply(draft(h.Node, "in flight", "x"), limit)
			return errors.New("gave up")
		}
		if !has(h.Fork(), "in flight") {
			t.Error("it was called before its last entry was applied")
		}
		cancel()
		<-ctx.Done()
		return ctx.Err()
	})
}

func TestAnEntryOfANewerFormatStopsTheServer(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	entry, err := msgpack.Marshal(map[string]int{"format": fsm.Format + 1})
	must(t, err)
	if h.Append(t.Context(), entry) == nil {
		t.Fatal("the entry was applied")
	}
	if h.snapshot(0) == nil {
		t.Error("a snapshot would let it skip the entry")
	}
	mention(t, h.failure(), "upgrade this server")
	mention(t, h.start().failure(), "upgrade this server")
}

func TestAnEntryWithAnotherOutcomeStopsTheServerButNotItsRecovery(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	must(t, put(t.Context(), h.Node, "k", "v"))
	entry, err := msgpack.Marshal(map[string]any{
		"format": h.Stale().Format, "term": h.raft.CurrentTerm(), "base": h.Stale().Sequence(), "after": []int{9, 9, 9, 9, 9},
	})
	must(t, err)
	if h.Append(t.Context(), entry) == nil {
		t.Fatal("the entry was applied")
	}
	dir := h.config.DataDir
	mention(t, h.failure(), "titan cluster recover")
	recovery, err := Recover(dir, true)
	if err != nil || !errors.Is(recovery.Diverged, fsm.ErrDiverged) {
		t.Fatalf("got %+v, %v", recovery, err)
	}
}

func TestBytesCallForSnapshotsThatKeepTheLogShort(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	value := strings.Repeat("x", spec.MaxValueBytes)
	for range 2 {
		last := h.folder.Snapshot().Index
		for range minLogBytes / len(value) {
			must(t, l.onLeader(func(h *host) error { return put(t.Context(), h.Node, "big", value) }))
		}
		until(t, "there is a new snapshot", func() bool { return h.folder.Snapshot().Index > last })
		h.snapshotting.Lock() // until the compaction is done
		first, err := h.folder.Logs().FirstIndex()
		h.snapshotting.Unlock()
		must(t, err)
		if first < last {
			t.Fatalf("the log starts at %d, before the snapshot before last at %d", first, last)
		}
	}
	if size := h.folder.Snapshot().Size; size > int64(len(value))/10 {
		t.Errorf("the snapshot takes %d bytes, so it is not compressed", size)
	}
}

// heldSink passes a snapshot to a writer that can hold it up.
type heldSink struct {
	raft.SnapshotSink
	to io.Writer
}

func (s heldSink) Write(p []byte) (int, error) { return s.to.Write(p) }

func TestApplyingGoesOnWhileASnapshotIsWritten(t *testing.T) {
	l := startLab(t, 1)
	h := l.leader()
	l.put("before")
	taken, err := h.machine.Snapshot()
	must(t, err)
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(taken.Persist(heldSink{to: writer})) }()
	l.put("during")
	state, _, err := readState(reader)
	must(t, err)
	if !has(state, "before") || has(state, "during") {
		t.Error("the snapshot is not of the moment that it was taken")
	}
	_, _ = io.Copy(io.Discard, reader)
}

func TestLargeEntriesReachAFollowerInParts(t *testing.T) {
	l := startLab(t, 1)
	value, written := strings.Repeat("x", spec.MaxValueBytes), keys("k", 100)
	for _, key := range written {
		must(t, l.onLeader(func(h *host) error { return put(t.Context(), h.Node, key, value) }))
	}
	l.newHost().start()
	l.settle(2)
	l.converge(written...)
}

func TestBadSettingsAreRefused(t *testing.T) {
	l := newLab(t, 1)
	for want, tune := range map[string]func(*Config){
		"--election-timeout": func(c *Config) { c.ElectionTimeout = time.Millisecond },
		"--bootstrap-expect": func(c *Config) { c.BootstrapExpect = MaxServers + 1 },
		"server name":        func(c *Config) { c.Name = "a/b" },
		"needs a data":       func(c *Config) { c.DataDir = "" },
	} {
		l.tune = tune
		mention(t, l.hosts[0].open(), want)
	}
}

func TestAQuietServerTrimsItsLogAndAFollowerThatWasAwayCatchesUp(t *testing.T) {
	l := startLab(t, 3)
	leader := l.leader()
	state := leader.Fork()
	d := state.Draft(leader.raft.CurrentTerm(), time.Now(), 0)
	d.Do(&fsm.Upgrade{Format: fsm.Format})
	must(t, leader.Append(t.Context(), d.Entries()[0]))
	away := l.others(leader)[0]
	away.stop()
	l.put(keys("k", 20)...)
	must(t, leader.snapshot(0))
	until(t, "the log begins at the snapshot", func() bool {
		first, err := leader.folder.Logs().FirstIndex()
		return err == nil && first == leader.folder.Snapshot().Index
	})
	away.start()
	l.converge(keys("k", 20)...)
}
