package replica

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
)

func (l *lab) after(state *fsm.State, op fsm.Op) *fsm.State {
	state = state.Clone()
	_, err := state.Draft(1, time.Now(), 0).Write(fsm.Request{Op: op})
	l.must(err)
	return state
}

func (l *lab) moveToBucket() (before, during, after *fsm.State) {
	before = l.after(fsm.New(), &fsm.UpgradeFormat{Format: firstFormat})
	during = l.after(before, &fsm.UseStore{Place: record.Place{URL: "s3://bucket"}})
	return before, during, l.after(during, &fsm.RecordMove{Serial: during.Storage().Serial, Done: true})
}

func TestAMoveToABucketMissesNoWriteAndAReplayFreesNothing(t *testing.T) {
	l := newLab(t)
	onDisks, moving, moved := l.moveToBucket()

	var states [3]atomic.Pointer[fsm.State]
	var replaying atomic.Bool
	var nodes []*node
	for i, name := range []string{"a", "b", "c"} {
		nodes = append(nodes, l.add(name, true, func(c *Config) {
			c.State, c.Replayed = states[i].Load, func() bool { return !replaying.Load() }
		}))
	}
	apply := func(each ...*fsm.State) {
		for i, state := range each {
			states[i].Store(state)
		}
	}
	put := func(through *node, text string) (blob.Key, error) {
		key := blob.Key{Owner: blob.AttemptOwner(1), Hash: blob.Sum([]byte(text))}
		return key, through.Put(t.Context(), key, []byte(text))
	}
	list := func() (keys []blob.Key, err error) {
		for info, err := range nodes[0].List(t.Context()) {
			if err != nil {
				return nil, err
			}
			keys = append(keys, info.Key)
		}
		return keys, nil
	}
	wantError := func(err error, cause error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), cause.Error()) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}

	apply(moving, onDisks, onDisks)
	late, err := put(nodes[2], "acknowledged after the change")
	l.must(err)
	_, err = list()
	wantError(err, errUnaware)

	apply(moving, moving, onDisks)
	_, err = put(nodes[2], "too late")
	wantError(err, errInBucket)
	if keys, err := list(); !slices.Contains(keys, late) {
		t.Errorf("the move would miss an acknowledged blob: %v", err)
	}
	if l.must(nodes[1].sweep()); !nodes[1].disk.Has(late) {
		t.Error("a disk was freed during the move")
	}

	replaying.Store(true)
	apply(onDisks, onDisks, onDisks)
	_, err = put(nodes[0], "on a state of the past")
	wantError(err, errReplaying)
	apply(moved, moved, moved)
	if l.must(nodes[1].sweep()); !nodes[1].disk.Has(late) {
		t.Error("a disk was freed on a state of the past")
	}
	replaying.Store(false)
	if l.must(nodes[1].sweep()); nodes[1].disk.Has(late) {
		t.Error("a disk was not freed after the move")
	}
}

func TestAServerThatHearsLateOfAMoveBackFetchesAll(t *testing.T) {
	l := newLab(t, "a", "b")
	_, _, inBucket := l.moveToBucket()
	back := l.after(inBucket, &fsm.UseStore{})
	l.state.Store(back)
	var state atomic.Pointer[fsm.State]
	state.Store(inBucket)
	late := l.add("late", true, func(c *Config) { c.State = state.Load })
	key := l.plant(1, 10, "a", "b")

	if err := late.pass(); err == nil {
		t.Error("it has caught up without fetching anything")
	}
	state.Store(back)
	l.must(late.pass())
	l.wantGood(key, "late")
}

func TestAMoveIsToldOfABlobWhoseOnlyGoodCopyIsAway(t *testing.T) {
	l := newLab(t, "a", "b", "c")
	a, key := l.node("a"), l.plant(1, 10, "a", "b")
	l.damage(key, "a")
	_ = a.disk.Check(t.Context(), key)
	l.node("b").stop()
	var listed []blob.Key
	for info, err := range a.List(t.Context()) {
		l.must(err)
		listed = append(listed, info.Key)
	}
	if !slices.Equal(listed, []blob.Key{key}) {
		t.Errorf("the move would end, and free the last copy: it lists %v", listed)
	}
}
