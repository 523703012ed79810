package history

import (
	"slices"
	"testing"
	"time"
)

func TestParseLedger(t *testing.T) {
	var h History
	err := h.ParseLedger("tick 100\n" +
		"start r a@1 w1 1 7 0 5 x -\n" +
		"tick 3000000000\n" +
		"end s@9 a w2 2 8 12 0 - 2026-01-01T00:00:09Z\n" +
		"saw files-3 sum0 ab12\n")
	if err != nil {
		t.Fatal(err)
	}
	want := []Entry{
		{Offset: 9, At: 100, Run: "r", Job: "a@1", Worker: "w1", Attempt: 1, Fence: 7, Saw: 5, Item: "x"},
		{
			Offset: 52, At: 3 * time.Second, End: true, Run: "s@9", Job: "a", Worker: "w2",
			Attempt: 2, Fence: 8, Exit: 12, ScheduledAt: "2026-01-01T00:00:09Z",
		},
	}
	if !slices.Equal(h.Ledger, want) {
		t.Errorf("got %+v\nwant %+v", h.Ledger, want)
	}
	if !slices.Equal(h.Stalls, []Span{{From: 100, To: 3 * time.Second}}) {
		t.Errorf("got the stalls %v", h.Stalls)
	}
	if !slices.Equal(h.Observations, []Observation{{Label: "files-3", Job: "sum0", Value: "ab12"}}) {
		t.Errorf("got the observations %v", h.Observations)
	}
}

func TestParseLedgerRefusesADamagedLine(t *testing.T) {
	for _, text := range []string{"start r a w1 1\n", "hello\n", "tick x\n", "saw files-3 sum0\n", "end r a w1 1 7 0 0 - - extra\n"} {
		if err := new(History).ParseLedger(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
