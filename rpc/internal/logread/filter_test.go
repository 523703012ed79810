package logread

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/titan/titan/wire"
)

func filter(t *testing.T, timestamps bool, grep string) Filter {
	f, err := NewFilter(timestamps, grep)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// inChunks serves an ended log, without times, in chunks of a size.
func inChunks(log string, size int64) source {
	return func(request wire.LogRequest) (wire.LogChunk, error) {
		end := min(request.Offset+size, int64(len(log)))
		return wire.LogChunk{Data: []byte(log[request.Offset:end]), Next: end, Done: end == int64(len(log))}, nil
	}
}

func TestGrepDoesNotDependOnWhereChunksEnd(t *testing.T) {
	const log = "an error\n\nfine\nerror: \xff\nterror"
	for size := range int64(len(log)) {
		for grep, want := range map[string]string{"error$": "an error\nterror", "^e": "error: \xff\n", "^$": "\n", "nothing": ""} {
			if got := copyLog(t, filter(t, false, grep), wire.LogRequest{}, inChunks(log, size+1)); got != want {
				t.Errorf("%s in chunks of %d: %q", grep, size+1, got)
			}
		}
	}
	if got := copyLog(t, filter(t, true, "fine"), wire.LogRequest{}, inChunks(log, 3)); got != "- fine\n" {
		t.Errorf("a line without a time: %q", got)
	}
}

func TestOneRequestDoesBoundedWork(t *testing.T) {
	endless := strings.Repeat("x", 10<<20) + "needle\n"
	chunk, _ := filter(t, false, "needle").Read(wire.LogRequest{}, inChunks(endless, wire.MaxChunkBytes))
	if chunk.Done || chunk.Next == 0 || len(chunk.Data) > 0 {
		t.Errorf("a search went to %d", chunk.Next)
	}
	if got := copyLog(t, filter(t, false, "needle"), wire.LogRequest{}, inChunks(endless, wire.MaxChunkBytes)); len(got) > 2*maxLineBytes || !strings.HasSuffix(got, "needle\n") {
		t.Errorf("the end of a long line has %d bytes", len(got))
	}
	for _, grep := range []string{"(", "(a{30}){40}", strings.Repeat("(?:)", 300), `(a)\1`} {
		if _, err := NewFilter(false, grep); err == nil {
			t.Errorf("%.20s was taken", grep)
		}
	}
}

func TestAFollowerWaitsForTheRestOfALineWhichKeepsItsFirstTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, f := newRig(t, 1, 1<<20), filter(t, true, "whole")
		log := r.begin(1)
		fmt.Fprint(log, "skipped\n")
		time.Sleep(1500 * time.Millisecond)
		fmt.Fprint(log, "a who")
		chunk, _ := f.Read(wire.LogRequest{Wait: time.Second}, r.fromWorker(1))
		if len(chunk.Data) > 0 || chunk.Next != 8 {
			t.Fatalf("got %q up to %d", chunk.Data, chunk.Next)
		}
		time.AfterFunc(time.Second, func() { fmt.Fprint(log, "le line\nwholeso") })
		const first = "2000-01-01T00:00:01.500Z a whole line\n"
		if chunk, _ = f.Read(wire.LogRequest{Offset: 8, Wait: time.Minute}, r.fromWorker(1)); string(chunk.Data) != first {
			t.Fatalf("got %q", chunk.Data)
		}
		if got := copyLog(t, f, wire.LogRequest{}, r.fromWorker(1)); got != first+"2000-01-01T00:00:03.500Z wholeso\n" {
			t.Errorf("one who does not follow gets %q", got)
		}
	})
}
