package history

import (
	"slices"
	"testing"
	"time"
)

func TestParseLedger(t *testing.T) {
	entries, stalls, err := ParseLedger("tick 100\n" +
		"start r a@1 w1 1 7 0 5 x -\n" +
		"tick 3000000000\n" +
		"end s@9 a w2 2 8 12 0 - 2026-01-01T00:00:09Z\n")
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
	if !slices.Equal(entries, want) {
		t.Errorf("got %+v\nwant %+v", entries, want)
	}
	if !slices.Equal(stalls, []Span{{From: 100, To: 3 * time.Second}}) {
		t.Errorf("got the stalls %v", stalls)
	}
}

func TestParseLedgerRefusesADamagedLine(t *testing.T) {
	for _, text := range []string{"start r a w1 1\n", "hello\n", "tick x\n", "end r a w1 1 7 0 0 - - extra\n"} {
		if _, _, err := ParseLedger(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
