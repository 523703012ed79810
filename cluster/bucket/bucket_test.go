package bucket

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/internal/testminio"
	"github.com/titan/titan/spec"
)

// leader is a Router on a state that it alone writes, with its disks in memory.
type leader struct {
	*Router
	t     *testing.T
	minio *testminio.Server
	id    string
	disks blobtest.Memory

	// own is never read by the Router, which gets its clones as state.
	writing sync.Mutex
	own     *fsm.State
	state   atomic.Pointer[fsm.State]
}

func newLeader(t *testing.T, minio *testminio.Server, id string) *leader {
	l := &leader{t: t, minio: minio, id: id, own: fsm.New()}
	l.commit(func(d *fsm.Draft) { d.Do(&fsm.Upgrade{Format: 2}) })
	l.Router = New(Config{Node: l, Disks: &l.disks, SweepEvery: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
	return l
}

func (l *leader) ClusterID() string                        { return l.id }
func (l *leader) Stale() *fsm.State                        { return l.state.Load() }
func (l *leader) Read(context.Context) (*fsm.State, error) { return l.Stale(), nil }

func (l *leader) ReadAnywhere(ctx context.Context) (*fsm.State, error) { return l.Read(ctx) }

func (l *leader) clone() *fsm.State {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.own.Clone()
}

func (l *leader) commit(fill func(*fsm.Draft)) {
	l.writing.Lock()
	defer l.writing.Unlock()
	fill(l.own.Draft(1, time.Now(), 0))
	l.state.Store(l.own.Clone())
}

func (l *leader) write(_ context.Context, request fsm.Request) (reply fsm.Reply, err error) {
	l.commit(func(d *fsm.Draft) { reply, err = d.Write(request) })
	return reply, err
}

// lead returns what ends the leadership.
func (l *leader) lead() (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var leading sync.WaitGroup
	leading.Go(func() { l.Lead(ctx, l.write) })
	l.t.Cleanup(leading.Wait)
	return func() {
		cancel()
		leading.Wait()
	}
}

func (l *leader) use(prefix string, takeOver bool) error {
	change := spec.StoreChange{
		Location: "s3://titan/" + prefix, Endpoint: l.minio.URL, AccessKeyID: testminio.AccessKey, SecretAccessKey: testminio.SecretKey, TakeOver: takeOver,
	}
	if prefix == "" {
		change = spec.StoreChange{Location: spec.StoreDisks}
	}
	return l.Use(l.t.Context(), l.Stale(), change, func(op fsm.Op) error {
		_, err := l.write(l.t.Context(), fsm.Request{Tenant: spec.DefaultTenant, Op: op})
		return err
	})
}

func (l *leader) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *leader) wantError(err error, text string) {
	l.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		l.t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func (l *leader) key(text string) blob.Key {
	return blob.Key{Owner: l.Stale().NewUpload(1), Hash: blob.Sum([]byte(text))}
}

func (l *leader) store(text string) blob.Key {
	l.t.Helper()
	key := l.key(text)
	l.must(l.Put(l.t.Context(), key, []byte(text)))
	return key
}

func (l *leader) closeUploads() {
	for range format.UploadEpochs {
		l.commit(func(d *fsm.Draft) { d.Do(&fsm.AdvanceEpoch{}) })
	}
}

func (l *leader) awaitMoved() {
	l.t.Helper()
	testcluster.Until(l.t, "the move to end", func() bool { return l.Location().Move == nil })
}

func (l *leader) awaitProblem(text string) {
	l.t.Helper()
	testcluster.Until(l.t, "a problem with "+text, func() bool { return strings.Contains(l.Location().Problem, text) })
}

func (l *leader) inBucket(prefix string, key blob.Key) bool {
	return len(l.minio.Keys(prefix+"/blobs/"+key.String())) == 1
}

func TestInABucket(t *testing.T) {
	minio := testminio.Start(t)
	for name, test := range map[string]func(*leader){
		"a move is taken up where it stopped":                    moveIsTakenUp,
		"a write that a move overtakes is made again":            overtakenWriteIsRepeated,
		"a sweep takes only garbage":                             sweepTakesGarbage,
		"a stranger is refused the prefix":                       strangerIsRefused,
		"a restored cluster deletes nothing until it takes over": restoredClusterTakesOver,
	} {
		t.Run(name, func(t *testing.T) {
			defer minio.Intercept(nil)
			test(newLeader(t, minio, "first"))
		})
	}
}

func moveIsTakenUp(l *leader) {
	garbage := l.store("garbage")
	l.closeUploads()
	var keys []blob.Key
	for i := range 10 {
		keys = append(keys, l.store(fmt.Sprint(i)))
	}
	slices.SortFunc(keys, blob.Key.Compare)
	l.must(l.disks.Put(l.t.Context(), keys[9], []byte("x")))
	l.must(l.use("moved", false))
	// An earlier leader has come this far.
	_, err := l.write(l.t.Context(), fsm.Request{Op: &fsm.RecordMove{Serial: l.Stale().Storage().Serial, Move: record.Move{After: keys[2].String(), Bytes: 3}}})
	l.must(err)

	l.minio.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return r.Method == http.MethodPut && testminio.Unavailable(w, r)
	})
	stop := l.lead()
	l.awaitProblem("move: the bucket answers 503")
	if move := l.Location().Move; move.Bytes != 3 || move.TotalBytes != 10 {
		l.t.Errorf("the move is at %+v", move)
	}
	_, err = l.Get(l.t.Context(), keys[5], nil)
	l.must(err)
	stop()
	l.minio.Intercept(nil)
	l.lead()
	l.awaitMoved()
	for i, key := range append(keys, garbage) {
		if want := i > 2 && i < 9; l.inBucket("moved", key) != want {
			l.t.Errorf("blob %d should have been copied: %t", i, want)
		}
	}
	if left := l.Location().LeftBehind; left != 1 {
		l.t.Errorf("%d damaged blobs are counted", left)
	}
}

func overtakenWriteIsRepeated(l *leader) {
	l.lead()
	l.must(l.use("left", false))
	l.awaitMoved()
	early, late := l.store("early"), l.key("late")
	arrived, release := make(chan struct{}), make(chan struct{})
	l.minio.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/left/blobs/"+late.String()) && r.Method == http.MethodPut {
			close(arrived)
			<-release
		}
		return false
	})
	written := make(chan error)
	go func() { written <- l.Put(l.t.Context(), late, []byte("late")) }()
	<-arrived
	l.must(l.use("entered", false))
	l.awaitMoved()
	close(release)
	l.must(<-written)
	l.must(l.use("", false))
	l.awaitMoved()
	for _, key := range []blob.Key{early, late} {
		_, err := l.disks.Get(l.t.Context(), key, nil)
		l.must(err)
	}
	if _, err := l.Get(l.t.Context(), l.key("never stored"), nil); !errors.Is(err, blob.ErrNotFound) {
		l.t.Errorf("a blob that is nowhere gives %v", err)
	}
}

func sweepTakesGarbage(l *leader) {
	l.must(l.use("swept", false))
	garbage := l.store("garbage")
	l.closeUploads()
	kept, others := l.store("kept"), []string{"swept/blobs/notes", "swept/more/blobs/" + garbage.String(), "swept2/blobs/" + garbage.String()}
	for _, name := range others {
		l.minio.Put(name, "garbage")
	}
	stop := l.lead()
	testcluster.Until(l.t, "the garbage to go", func() bool { return !l.inBucket("swept", garbage) })
	stop()
	want := append(others, "swept/blobs/"+kept.String(), "swept/titan-cluster")
	if got := l.minio.Keys("swept"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		l.t.Errorf("the bucket holds %q, want %q", got, want)
	}
}

func strangerIsRefused(l *leader) {
	l.must(l.use("claimed", false))
	second := newLeader(l.t, l.minio, "second")
	l.minio.Put("unmarked/blobs/"+l.key("x").String(), "x")
	for _, takeOver := range []bool{false, true} {
		l.wantError(second.use("claimed", takeOver), `belongs to cluster "first": choose another prefix`)
		l.wantError(second.use("unmarked", takeOver), "holds the files of an unknown cluster")
	}
	if second.Stale().Storage().Serial != 0 {
		l.t.Error("a refusal changed the state")
	}
}

func restoredClusterTakesOver(l *leader) {
	l.lead()
	l.must(l.use("shared", false))
	l.awaitMoved()
	restored := newLeader(l.t, l.minio, "restored")
	restored.own = l.clone()
	restored.own.Rebase(time.Now())
	restored.state.Store(restored.clone())
	restored.lead()
	restored.awaitProblem("belongs to cluster first, which this one was made from")
	restored.must(restored.use("shared", false))
	restored.awaitProblem("titan store use s3://titan/shared --take-over")

	// Each writes what the other's state has no use for.
	theirs, garbage := restored.store("theirs"), l.store("garbage")
	l.closeUploads()
	ours := l.store("ours")
	testcluster.Until(l.t, "the first cluster to sweep", func() bool { return !l.inBucket("shared", garbage) })
	if !l.inBucket("shared", theirs) || !l.inBucket("shared", ours) {
		l.t.Fatalf("the bucket holds only %q", l.minio.Keys("shared"))
	}

	restored.must(restored.use("shared", true))
	testcluster.Until(l.t, "the restored cluster to sweep", func() bool { return !l.inBucket("shared", ours) })
	l.awaitProblem(`was taken over by cluster "restored"`)
	l.wantError(l.Put(l.t.Context(), ours, []byte("ours")), "nothing is written there")
}

func TestWhatAChangeLeavesOutComesFromThePlaceInUse(t *testing.T) {
	storage := record.Storage{Sources: []record.Place{{URL: "s3://b/p", Endpoint: "http://127.0.0.1:1", Region: "own"}}}
	for change, want := range map[spec.StoreChange]string{
		{Location: "s3://b/p/"}:                                 "s3://b/p http://127.0.0.1:1 own",
		{Location: "s3://b/p", Endpoint: "http://127.0.0.1:2/"}: "s3://b/p http://127.0.0.1:2 us-east-1",
		{Location: "s3://b/q", Region: "eu-west-1"}:             "s3://b/q https://s3.eu-west-1.amazonaws.com eu-west-1",
	} {
		if got := placeOf(storage, change); got.URL+" "+got.Endpoint+" "+got.Region != want {
			t.Errorf("%+v names %+v, want %s", change, got, want)
		}
	}
}
