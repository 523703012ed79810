package fsm

import (
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

func TestSpansAreBoundedAndNoOccurrenceFiresTwice(t *testing.T) {
	const firings = format.KeptSpans + 5
	definition := spec.Schedule{Name: "s", Cron: "* * * * * *", Action: spec.Action{HTTP: &spec.HTTPAction{Connection: "c"}}}
	key, second := record.Scoped(spec.DefaultTenant, "s"), func(n int) time.Time { return testEpoch.Add(time.Duration(n) * time.Second) }
	r := NewRig()
	r.answer(t, "", &PutConnection{Name: "c", Kind: spec.ConnectionHTTP, Tenants: []string{"*"}, Sealed: []byte("x")})
	r.answer(t, "", must(NewPutSchedule(definition, nil, false)))
	r.Now = second(3 * firings)
	// Odd seconds are skipped, and even ones fire.
	fire := func(from, to, wantSpans int) {
		t.Helper()
		err := r.commit(func(d *Draft, _ *State) {
			for i := from; i <= to; i++ {
				d.Do(&Skip{Schedule: key, From: second(2*i - 1).Unix(), Through: second(2*i - 1).Unix()})
				d.Do(&Fire{Schedule: key, At: NewOccurrence(second(2 * i))})
			}
		})
		if err != nil || r.Leader.spans.Len() != wantSpans {
			t.Fatalf("there are %d spans, want %d: %v", r.Leader.spans.Len(), wantSpans, err)
		}
	}
	fire(1, firings-1, firings-1)
	if err := r.Do(&Upgrade{Format: 2}); err != nil {
		t.Fatal(err)
	}
	fire(firings, firings, format.KeptSpans)

	for _, c := range []struct {
		from, to, fired, kept int
		rerun, refused        bool
	}{
		{from: 2, to: 3, refused: true}, {from: 10, to: 14, refused: true}, {from: -5, to: 4, refused: true},
		{from: 11, to: 15, fired: 2, kept: 2}, {from: -5, to: 2, fired: 7},
		{from: 4, to: 6, rerun: true, fired: 2}, {from: 6, to: 7, refused: true},
	} {
		if err := r.RestoreFollower(); err != nil {
			t.Fatal(err)
		}
		reply, refused, broken := r.Write("", must(NewBackfill(definition, spec.Backfill{From: second(c.from), To: second(c.to), Rerun: c.rerun})))
		if broken != nil || (refused != nil) != c.refused || len(reply.Fired) != c.fired || reply.Kept != c.kept {
			t.Fatalf("%+v: got %+v, %v, %v", c, reply, refused, broken)
		}
		if c.refused && !strings.Contains(refused.Error(), "--rerun") {
			t.Errorf("the refusal gives no way on: %v", refused)
		}
	}
	ids := map[string]bool{}
	for _, m := range r.Leader.Outbox() {
		if ids[m.ID] {
			t.Errorf("two firings have the id %s", m.ID)
		}
		ids[m.ID] = true
	}
}
