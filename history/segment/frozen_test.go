package segment

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm/plan"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/history/stats"
	"github.com/titan/titan/spec"
)

// These tests give each number a value of its own, so that no two can change places unseen.
// Their bytes are of format 2, and are never changed.

// wantFrozen checks the bytes of a value before they are compressed, and decodes those.
func wantFrozen[T any](t *testing.T, value *T, frozen string) (decoded *T) {
	t.Helper()
	out := must(newFrames(nil))
	must(0, out.Encode(value))
	data := must(hex.DecodeString(frozen))
	if got := out.plain.Bytes(); !bytes.Equal(got, data) {
		t.Fatalf("it is stored as %x", got)
	}
	must(0, msgpack.Unmarshal(data, &decoded))
	return decoded
}

func frozenRun() *record.ArchivedRun {
	return &record.ArchivedRun{
		Run:  &record.Run{Number: 7, Workflow: "flow", State: spec.RunCompleted, CreatedAt: 1e9, EndedAt: 9e9},
		Logs: []record.Log{{Run: 7, Fence: 40, End: 1}},
		Jobs: []*record.Job{{
			Key: record.NewJobKey(7, 5), ID: "a", Argv: []string{"bc", "def"}, Parents: []int32{1, 14}, SettingsIndex: 11, Phase: record.Failed,
			Killing: true, Since: 8e9, Arrival: 12, Until: 13, Fence: 15, Detail: &record.Detail{Reason: "r"},
			Attempts: []record.Attempt{
				{Number: 2, Fence: 40, Worker: "v", StartedAt: 2e9, EndedAt: 2e9 + 16, Outcome: spec.OutcomeLost},
				{
					Number: 3, Fence: 57, Worker: "w", StartedAt: 3e9, EndedAt: 7e9, Outcome: spec.OutcomeFailed, Exit: &record.Exit{Code: 18},
					LogEnd: 19, Queued: time.Millisecond, Usage: execution.Usage{CPU: 20, MaxMemory: 21},
				},
			},
		}, {Key: record.NewJobKey(7, 27), ID: "g", Phase: record.Skipped}},
	}
}

func TestFrozenJobsKeepTheirMeaning(t *testing.T) {
	const frozen = "87a372756e8aa66e756d62657207a674656e616e74a0a26964a0a8776f726b666c6f77a4666c6f77aa637265617465645f6174ce3b9aca00a873657474696e67" +
		"73c0ad6e6578745f706f736974696f6e00a57374617465a9636f6d706c65746564a87265766973696f6e00a8656e6465645f6174cf0000000218711a00a46c6f" +
		"67739183a372756e07a566656e636528a3656e6401a76e756d62657273c44b020a010202030208111606010c1a0f0102045080a8d6b907200001000000000006" +
		"22e0a7d6b90780a0d9e61d0203012680897a282a80a8d6b9072c0100000007000000000000ff97dc9334a57465787473c40761626364656667a5776f72647394" +
		"a176a46c6f7374a177a66661696c6564a764657461696c739181a6726561736f6ea172a565786974739181a4636f646512"
	stored := wantFrozen(t, (&packer{words: map[string]int{}}).pack(frozenRun()), frozen)
	if got := must(stored.unpack()); !reflect.DeepEqual(got, frozenRun()) {
		t.Errorf("the first job is read as %+v", got.Jobs[0])
	}
}

func TestFrozenCatalogsKeepTheirMeaning(t *testing.T) {
	const frozen = "83a472756e739282a66c6973746564c49082a372756e8aa66e756d62657207a674656e616e74a0a26964a0a8776f726b666c6f77a4666c6f77aa637265617465" +
		"645f6174ce3b9aca00a873657474696e6773c0ad6e6578745f706f736974696f6e00a57374617465a9636f6d706c65746564a87265766973696f6e00a8656e64" +
		"65645f6174cf0000000218711a00a866616e5f6f75747399000000000001020304a6746f74616c7382a3696473a26120a67061636b6564c40ddb0201010102c9" +
		"02010176010182a66c6973746564c0a6746f74616c7384a66661696c656401a963616e63656c6c656402a663617070656403a67061636b6564c0a56175646974" +
		"9183a66e756d62657204a2617400a6616374696f6ea0a7666972696e67739182a673657269616c05a6666972696e6787a87363686564756c65a0a66e756d6265" +
		"7206a26964a0a2617400a866697265645f617400a57374617465a0a56361757365a0"
	a := frozenRun()
	a.Jobs[0].Settings, a.Run.Load.FanOuts = &plan.Settings{}, record.Counts{record.Completed: 1, record.Failed: 2, record.Skipped: 3, record.Cancelled: 4}
	want := &Catalog{
		Runs:    []Entry{NewEntry(a), {Totals: &stats.Totals{Failed: 1, Cancelled: 2, Capped: 3}}},
		Audit:   []*record.Audit{{Number: 4}},
		Firings: []Firing{{Serial: 5, Firing: &record.Firing{Number: 6}}},
	}
	if got := wantFrozen(t, want, frozen); !reflect.DeepEqual(got, want) {
		t.Errorf("it is read as %+v", got)
	}
}
