package fsm

import (
	"reflect"
	"slices"
	"testing"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// A state's hash covers packed bytes, and not what they are taken to mean. So these tests
// give each number a value of its own. Their bytes are of format 2, and are never changed.

func TestFrozenStubsKeepTheirMeaning(t *testing.T) {
	const frozen = "\x11\x00\x00\x00\x23\x00\x00\x00\x39\x00\x00\x00" + "\xd8\x04\xd0\x0ft" +
		"\x00\x04\x04\x00\x06\x08\x0a\x0c\x0e\x10\x12\x14\x16 a \x00\xff" + "\x17\x00\x02\x19\xea\x0f\x00\x00\x00\x00\x00\x00\x00\x00u b text"
	stubs := []record.Stub{{
		Tenant: "t", ID: "a", Digest: "1:00ff", Number: 300, Revision: 2, State: spec.RunCompleted, CreatedAt: 1000, EndedAt: 1003,
		Counts: record.Counts{record.Completed: 4, record.Failed: 5, record.Skipped: 6, record.Cancelled: 7}, Dead: 8, Bytes: 9, Offset: 10, Length: 11,
	}, {
		Tenant: "u", ID: "b", Digest: "text", Number: 288, State: spec.RunCancelled, CreatedAt: 987, EndedAt: 2000,
	}}
	if got := record.PackStubs(stubs); got != frozen {
		t.Fatalf("the stubs are packed as %q", got)
	}
	g := &record.Segment{Kind: record.OtherRuns, Count: len(stubs), Stubs: frozen}
	if got := []record.Stub{g.Stub(0), g.Stub(1)}; !slices.Equal(got, stubs) {
		t.Errorf("the stubs are read as %+v", got)
	}
	if gone := g.Without(1).Gone; string(gone) != "\x02" {
		t.Errorf("the second run is marked gone as %q", gone)
	}
}

func TestFrozenGroupsOfLogsKeepTheirMeaning(t *testing.T) {
	logs := []record.Log{{Run: 1, Fence: 64, End: 300, Size: 300}, {Run: 1, Fence: 66, End: 3, Size: 3}, {Run: 1, Fence: 71, End: 4, Size: 4}}
	frozen := record.Log{Run: 1, Fence: 64, Group: []byte("\x00\xac\x02" + "\x02\x03" + "\x07\x04")}
	if got := record.GroupLogs(logs); !reflect.DeepEqual(got, frozen) {
		t.Errorf("the logs are grouped as %+v", got)
	}
	if got := slices.Collect(frozen.Spans()); !reflect.DeepEqual(got, logs) {
		t.Errorf("the group is read as %+v", got)
	}
}

func TestFrozenBatchesKeepTheirMeaning(t *testing.T) {
	frozen := batch{Workers: []string{"v", "w"}, Rows: []byte("\x00\xd8\x04" + "\x01\x12\x04\x06\x08" + "\x02\x09" + "\x01\x01\x00\x00\x00")}
	commands := []Command{
		&Assign{Job: 300, Worker: "v"},
		&Finish{Fence: 9, Outcome: spec.OutcomeCompleted, LogEnd: 2, Usage: execution.Usage{CPU: 3, MaxMemory: 4}},
		&Assign{Job: 295, Worker: "w"},
		&Finish{Fence: 8, Outcome: spec.OutcomeCompleted},
	}
	var b batcher
	for _, c := range commands {
		b.add(c)
	}
	if !reflect.DeepEqual(b.batch, frozen) {
		t.Errorf("the commands are packed as %q", b.batch)
	}
	check(t, frozen.each(func(c Command) {
		if !reflect.DeepEqual(c, commands[0]) {
			t.Errorf("%+v is read as %+v", commands[0], c)
		}
		commands = commands[1:]
	}))
	if len(commands) > 0 {
		t.Errorf("%d commands are missing", len(commands))
	}
}
