package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

const (
	contendedPrefix = "contended"
	contendPause    = 450 * time.Millisecond
	// Checking a key takes time exponential in its writes of unknown outcome.
	// Moving on to a new key keeps that small enough to need no time limit.
	keyBudget   = 48
	unknownCost = 8
)

// rotation names the key that a group of clients is fighting over.
type rotation struct {
	prefix string
	mu     sync.Mutex
	number int
	spent  int
}

func (r *rotation) key() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprint(r.prefix, "-", r.number)
}

func (r *rotation) spend(c history.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent++
	if c.Outcome == history.Unknown {
		r.spent += unknownCost
	}
	if r.spent >= keyBudget {
		r.number, r.spent = r.number+1, 0
	}
}

// idle returns a workflow that no worker fits, so that only clients move it.
func idle(name string) *spec.Workflow {
	job := spec.Job{ID: "idle", Command: spec.Command{Shell: "true"}}
	job.Requirement = []string{"nobody"}
	return &spec.Workflow{Name: name, Jobs: []spec.Job{job}}
}

func contended(o op) op {
	o.call.Contended = true
	return o
}

// contendForRuns submits, cancels, retries, reads and waits for the same run as
// other clients. It never sends a request again, so unknown outcomes stay unknown.
func (w *Workload) contendForRuns(ctx, pace context.Context, r *rand.Rand, keys *rotation) {
	var revision uint64
	for pause(pace, r, contendPause) {
		run := keys.key()
		var status spec.RunStatus
		var o op
		switch draw := r.IntN(10); {
		case draw < 2:
			o = w.submit(run, idle(pick(r, "left", "right")))
		case draw < 4:
			o = w.change(history.Cancel, run, "")
		case draw < 6:
			o = w.change(history.Retry, run, "")
		case draw < 7 && w.does(waitingReads):
			o = waitingRead(run, contendPause, "", &status)
		case draw < 8 && w.does(waitingReads):
			o = waitingRead(run, contendPause, strconv.FormatUint(revision, 10), &status)
		default:
			o = read(run, &status)
		}
		keys.spend(w.try(ctx, contended(o)))
		revision = max(revision, status.Revision)
	}
}

// contendForValues does the same for a key of the store.
func (w *Workload) contendForValues(ctx, pace context.Context, r *rand.Rand, keys *rotation) {
	var seen history.Call
	for pause(pace, r, contendPause) {
		key := keys.key()
		if seen.Key != key {
			seen = history.Call{Key: key}
		}
		var o op
		switch draw := r.IntN(10); {
		case draw < 2:
			o = w.put(key, nil)
		case draw < 5:
			o = w.put(key, &seen.Answer)
		case draw < 6:
			o = op{call: history.Call{Kind: history.Delete, Key: key}, request: w.write(http.MethodDelete, "/v1/kv/"+key, nil, nil)}
		default:
			o = get(key)
		}
		call := w.try(ctx, o)
		keys.spend(call)
		if call.Outcome == history.OK || call.Code == spec.CodeNotFound {
			seen = call
		}
	}
}

// put writes a value that is never written again, so that a value names its
// write as well as a revision does. If seen is set the key must still hold that.
func (w *Workload) put(key string, seen *history.Answer) op {
	in := spec.ValueWrite{Value: w.unique("value")}
	call := history.Call{Kind: history.Put, Key: key, Value: in.Value}
	if seen != nil {
		in.IfRevision, call.Expect = new(seen.Revision), new(seen.Value)
	}
	var out spec.Value
	return op{
		call: call, request: w.write(http.MethodPut, "/v1/kv/"+key, in, &out),
		answer: func() history.Answer { return history.Answer{Value: in.Value, Revision: out.Revision} },
	}
}

func get(key string) op {
	var out spec.Value
	return op{
		call: history.Call{Kind: history.Get, Key: key}, request: lab.Request{Path: "/v1/kv/" + key, Out: &out},
		answer: func() history.Answer { return history.Answer{Value: out.Value, Revision: out.Revision} },
	}
}

// Burst makes about so many writes to keys that nothing else uses. They go one
// after another, so that each is a log entry.
func (w *Workload) Burst(ctx context.Context, writes int) {
	ctx, cancel := context.WithTimeout(ctx, 6*time.Second)
	defer cancel()
	for i := range writes {
		request := lab.Request{Method: http.MethodPut, Path: "/v1/kv/burst-" + strconv.Itoa(i%16), In: spec.ValueWrite{Value: "x"}}
		if lab.Await(ctx, func() error { return w.Lab.Ask(ctx, request) }) != nil {
			return
		}
	}
}
