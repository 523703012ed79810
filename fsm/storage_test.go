package fsm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

func TestEveryPlaceThatMayHoldFilesIsASourceUntilItsMoveEnds(t *testing.T) {
	r := must(NewRigIn(2))
	write := func(op Op) (refused error) {
		t.Helper()
		check(t, r.commit(func(d *Draft, _ *State) { _, refused = d.Write(Request{Tenant: spec.DefaultTenant, Op: op}) }))
		check(t, r.RestoreFollower())
		return refused
	}
	after := func(op Op, want ...string) record.Storage {
		t.Helper()
		check(t, write(op))
		var got []string
		for _, p := range r.Follower.Storage().Places() {
			got = append(got, p.URL+string(p.SealedKeys))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("after %+v the places are %q, want %q", op, got, want)
		}
		return r.Follower.Storage()
	}
	use := func(url, keys string) *UseStore {
		return &UseStore{Place: record.Place{URL: url, SealedKeys: []byte(keys)}}
	}

	first := after(use("a", "1"), "a1", "")
	after(&RecordMove{Serial: first.Serial, Move: record.Move{After: "k"}}, "a1", "")
	if rotated := after(use("a", "2"), "a2", ""); rotated.Serial != first.Serial || rotated.Move.After != "k" {
		t.Errorf("new keys restart the move: %+v", rotated)
	}
	restored := r.Leader.Clone()
	if restored.Rebase(r.Now); restored.Storage().Move.After != "" || r.Leader.Storage().Move.After != "k" {
		t.Error("a restored state trusts what the old cluster had copied")
	}
	if turned := after(use("b", "1"), "b1", "a2", ""); turned.Move.After != "" || write(&RecordMove{Serial: first.Serial, Done: true}) == nil {
		t.Errorf("the first move's progress counts for the second: %+v", turned)
	}
	last := after(&UseStore{Place: record.Place{URL: "c"}, Abandon: true}, "c", "")
	if done := after(&RecordMove{Serial: last.Serial, Done: true}, "c"); done.UsesDisks() || !last.UsesDisks() {
		t.Error("the disks should be in use exactly until the move ends")
	}
	after(use("", ""), "", "c")
	for i := range format.MaxStoreSources {
		if refused := write(use(fmt.Sprint(i), "")); (refused != nil) != (i == format.MaxStoreSources-1) {
			t.Errorf("change %d: %v", i, refused)
		}
	}
}
