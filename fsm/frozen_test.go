package fsm

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// A frozen log is a list of entries from the empty state on, each with the hash
// of the state that it led to in the release that recorded it. The file of a
// format is never changed: servers of that release may run beside this one.
//
// To freeze a new format, record the logs of this package's tests:
//
//	TITAN_TEST_WRITE_FORMAT=2 go test ./fsm -skip TestFrozenLogs
type frozenEntry struct {
	Data []byte `msgpack:"data"`
	Hash string `msgpack:"hash"`
}

const frozenHashLength = 16

func frozenPath(format string) string { return "testdata/frozen/" + format + ".msgpack.gz" }

func TestFrozenLogsReplayToTheSameStates(t *testing.T) {
	t.Parallel()
	file := must(os.ReadFile(frozenPath("1")))
	var logs [][]frozenEntry
	if err := msgpack.NewDecoder(must(gzip.NewReader(bytes.NewReader(file)))).Decode(&logs); err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for n, log := range logs {
		s := New()
		for i, entry := range log {
			kinds := kindsIn(entry.Data)
			if err := s.ApplyLog(uint64(i+1), 1, entry.Data); err != nil {
				t.Fatal(err)
			}
			if hash := s.Hash()[:frozenHashLength]; hash != entry.Hash {
				t.Fatalf("log %d, entry %d %v: the state has the hash %s, and had %s when it was recorded", n, i+1, kinds, hash, entry.Hash)
			}
			for _, kind := range kinds {
				seen[kind] = true
			}
		}
		if err := s.CheckInvariants(); err != nil {
			t.Errorf("log %d: %v", n, err)
		}
	}
	for _, kind := range slices.Concat(commandKinds.namesOf(1), opKinds.namesOf(1), []string{"part"}) {
		if !seen[kind] {
			t.Errorf("no frozen log has a %q: a new kind of command needs a new format", kind)
		}
	}
}

func (r registry[I]) namesOf(format int) (names []string) {
	for name, kind := range r {
		if kind.format == format {
			names = append(names, name)
		}
	}
	return names
}

// kindsIn names the commands and ops of an entry.
func kindsIn(data []byte) (kinds []string) {
	reader := bytes.NewReader(data)
	var e envelope
	mustEncode(msgpack.NewDecoder(reader).Decode(&e))
	if e.Parts > 0 {
		return []string{"part"}
	}
	for _, c := range must(decodeCommands(data[len(data)-reader.Len():])) {
		kinds = append(kinds, c.kind())
		if write, ok := c.(*clientWrite); ok {
			kinds = append(kinds, write.request.Op.kind())
		}
	}
	return kinds
}

// TestRareCommandsApplyAlike gives the frozen logs what random sequences seldom do.
func TestRareCommandsApplyAlike(t *testing.T) {
	r := NewRig()
	r.maxOpen = 3
	flow := chain(2, 1)
	flow.Name, flow.Params = "flow", map[string]*string{"P": new("")}
	start := spec.Schedule{Name: "start", Cron: "* * * * * *", Overlap: spec.OverlapAllow, Action: spec.Action{Start: &spec.StartAction{Workflow: "flow"}}}
	post := spec.Schedule{Name: "post", Cron: "* * * * * *", Action: spec.Action{HTTP: &spec.HTTPAction{Connection: "c"}}}
	large := chain(1, 1)
	large.Env = map[string]string{"BIG": strings.Repeat("x", MaxEntryBytes)}
	fire := func(name string, after int64) Command {
		return &Fire{Schedule: record.Scoped(spec.DefaultTenant, name), At: Occurrence{Unix: testEpoch.Unix() + after, Date: "2030-01-01"}}
	}
	for i, next := range []any{
		&Upgrade{Format: 1}, NewTestWorker("a"), NewTestWorker("b"), &MarkDraining{Name: "a"}, &DrainWorker{Name: "b"},
		&PutSecret{Name: "s", Sealed: []byte("x")}, &DeleteSecret{Name: "s"},
		&PutToken{Name: "t", Hash: "h", TTL: 1}, &RevokeToken{Name: "t"},
		must(NewPutValue("k", spec.ValueWrite{Value: "v"})), &DeleteValue{Key: "k"},
		&PutConnection{Name: "c", Kind: spec.ConnectionHTTP, Tenants: []string{"*"}, Sealed: []byte("x")},
		must(NewPutSchedule(post, nil, false)), fire("post", 1), fire("post", 2), &Trigger{Name: "post", At: NewOccurrence(testEpoch)},
		func() Command { return &Sent{Serial: r.Leader.Outbox()[0].Serial, Reply: "200"} },
		func() Command { return &Sent{Serial: r.Leader.Outbox()[0].Serial, Error: "refused"} },
		&PauseSchedule{Name: "post", Paused: true}, &PauseSchedule{Name: "post"}, &DeleteSchedule{Name: "post"}, &DeleteConnection{Name: "c"},
		must(NewPutSchedule(start, flow, false)), fire("start", 1), fire("start", 2), &Cancel{Run: fmt.Sprint("start@", testEpoch.Unix()+1)},
		must(NewStart(spec.Start{ID: "r", Workflow: "flow", Params: map[string]string{"P": "p"}, Payload: []byte("{}"), CorrelationID: "c", At: testEpoch})),
		&DeleteSchedule{Name: "start"}, &DeleteWorkflow{Name: "flow"}, must(NewSubmit("large", large, nil, "")),
	} {
		var err, refused error
		switch next := next.(type) {
		case Op:
			_, refused, err = r.Write(fmt.Sprint(i), next)
		case Command:
			err = r.Do(next)
		case func() Command:
			err = r.Do(next())
		}
		if err != nil || refused != nil {
			t.Fatalf("step %d: %v, %v", i, err, refused)
		}
	}
}

// recording holds the log of each rig while a format is being frozen.
var recording struct {
	sync.Mutex
	logs map[*Rig][]frozenEntry
}

// record notes an entry that a rig's leader has just applied. It leaves off at
// the first one that reached the leader by another way.
func (r *Rig) record(data []byte) {
	recording.Lock()
	defer recording.Unlock()
	if log := recording.logs[r]; recording.logs != nil && r.Leader.Index() == uint64(len(log)+1) {
		recording.logs[r] = append(log, frozenEntry{Data: data, Hash: r.Leader.Hash()[:frozenHashLength]})
	}
}

func TestMain(m *testing.M) {
	format := os.Getenv("TITAN_TEST_WRITE_FORMAT")
	if format != "" {
		recording.logs = map[*Rig][]frozenEntry{}
	}
	if m.Run() != 0 || format == "" {
		return
	}
	file := must(os.OpenFile(frozenPath(format), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	packed := must(gzip.NewWriterLevel(file, gzip.BestCompression))
	mustEncode(newEncoder(packed).Encode(slices.Collect(maps.Values(recording.logs))))
	mustEncode(packed.Close())
	mustEncode(file.Close())
}
