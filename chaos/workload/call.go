package workload

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

const (
	firstRetryPause = 100 * time.Millisecond
	maxRetryPause   = 800 * time.Millisecond
	pageTimeout     = 10 * time.Second
)

// op is a request together with the record that sending it will leave.
type op struct {
	call    history.Call
	request lab.Request
	// answer reads the decoded reply.
	answer func() history.Answer
}

// account is whom a request is sent as. The zero value is the admin in the
// default tenant.
type account struct{ tenant, token string }

func (o op) as(a account) op {
	o.call.Tenant, o.request.Token = a.tenant, a.token
	if a.token == "" {
		o.request.Tenant = a.tenant // a token has its own
	}
	return o
}

// send makes one try and records it.
func (w *Workload) send(ctx context.Context, client *lab.Client, server *lab.Node, o op) history.Call {
	call := o.call
	call.Server, call.Request, call.Began = server.Name, o.request.ID, w.Recorder.Now()
	err := client.Do(ctx, server, o.request)
	call.Ended, call.Clock = w.Recorder.Now(), w.Lab.Now()
	call.Outcome, call.Code = lab.Classify(err)
	if err != nil {
		call.Error = err.Error()
	} else if o.answer != nil {
		call.Answer = o.answer()
	}
	w.Recorder.Record(func(h *history.History) { h.Calls = append(h.Calls, call) })
	return call
}

// anyVoter is not seeded, because the number of tries depends on timing and would
// shift every later draw.
func (w *Workload) anyVoter() *lab.Node {
	voters := w.Lab.Voters()
	return voters[rand.IntN(len(voters))]
}

func (w *Workload) try(ctx context.Context, o op) history.Call {
	return w.send(ctx, w.client, w.anyVoter(), o)
}

// retry tries, under one request id, until a server accepts or refuses.
func (w *Workload) retry(ctx context.Context, o op) history.Call {
	for wait := firstRetryPause; ; wait = min(2*wait, maxRetryPause) {
		if call := w.try(ctx, o); answered(call) || !lab.Sleep(ctx, wait) {
			return call
		}
	}
}

func answered(c history.Call) bool { return c.Outcome == history.OK || c.Code != "" }

func (w *Workload) write(method, path string, in, out any) lab.Request {
	return lab.Request{Method: method, Path: path, ID: w.unique("request"), In: in, Out: out}
}

func (w *Workload) admission(kind history.Kind, run, path string, s spec.Submission) op {
	var a spec.Admission
	return op{
		call:    history.Call{Kind: kind, Key: run, Value: s.Workflow.Name},
		request: w.write(http.MethodPost, path, s, &a),
		answer:  func() history.Answer { return history.Answer{Created: a.Created, Jobs: a.Jobs} },
	}
}

func (w *Workload) submit(run string, workflow *spec.Workflow) op {
	return w.admission(history.Submit, run, "/v1/runs", spec.Submission{ID: run, Workflow: workflow})
}

func (w *Workload) extend(run string, workflow *spec.Workflow) op {
	return w.admission(history.Extend, run, "/v1/runs/"+run+"/jobs", spec.Submission{Workflow: workflow})
}

// change is a cancel, retry, approval or rejection of a job, or else of its run.
func (w *Workload) change(kind history.Kind, run, job string) op {
	path := "/v1/runs/" + run
	if job != "" {
		path += "/jobs/" + job
	}
	path += "/" + string(kind)
	var in any
	switch kind {
	case history.Retry:
		path += "?force=true"
	case history.Approve, history.Reject:
		in = spec.Decision{}
	default:
	}
	var c spec.Change
	return op{
		call:    history.Call{Kind: kind, Key: run, Job: job},
		request: w.write(http.MethodPost, path, in, &c),
		answer:  func() history.Answer { return history.Answer{Jobs: c.Jobs, State: c.State} },
	}
}

func read(run string, status *spec.RunStatus) op {
	return op{
		call:    history.Call{Kind: history.Read, Key: run},
		request: lab.Request{Path: "/v1/runs/" + run, Out: status},
		answer:  func() history.Answer { return history.Answer{State: status.State, Value: status.Workflow} },
	}
}

// waitingRead is a read that blocks until the run passes the revision in after,
// or without one until it ends.
func waitingRead(run string, wait time.Duration, after string, status *spec.RunStatus) op {
	o := read(run, status)
	o.call.Kind = history.Wait
	o.request.Path += fmt.Sprintf("?jobs=0&wait=%dms", wait.Milliseconds())
	if after != "" {
		o.request.Path += "&after=" + after
	}
	o.request.Timeout = wait + 2*time.Second
	return o
}

// sight reads a run and keeps what it saw as evidence.
func (w *Workload) sight(ctx context.Context, run string) (spec.RunStatus, bool) {
	var status spec.RunStatus
	call := w.retry(ctx, read(run, &status))
	if call.Outcome != history.OK {
		return status, false
	}
	sighting := history.Sighting{Began: call.Began, Ended: call.Ended, Run: status}
	w.Recorder.Record(func(h *history.History) { h.Sightings = append(h.Sightings, sighting) })
	return status, true
}

// awaitEnd waits for a run to end and then sights it.
func (w *Workload) awaitEnd(ctx context.Context, run string) (spec.RunStatus, bool) {
	if w.endOf(ctx, account{}, run) == "" {
		return spec.RunStatus{}, false
	}
	return w.sight(ctx, run)
}

// endOf returns the state in which a run ends, or "" if that was not seen.
func (w *Workload) endOf(ctx context.Context, a account, run string) spec.RunState {
	for {
		var status spec.RunStatus
		if w.retry(ctx, waitingRead(run, 2*time.Second, "", &status).as(a)).Outcome != history.OK {
			return ""
		}
		if status.State.Ended() {
			return status.State
		}
	}
}

// list reads every page of a list. path must have a query already.
func list[T any](ctx context.Context, l *lab.Lab, path string) ([]T, error) {
	items, _, err := pages[T](path, func(r lab.Request) error { return l.Ask(ctx, r) })
	return items, err
}

// pages is list with each request sent by ask. It also returns the first warning.
func pages[T any](path string, ask func(lab.Request) error) (items []T, warning string, _ error) {
	for cursor := ""; ; {
		var page spec.Page[T]
		if err := ask(lab.Request{Path: path + "&cursor=" + url.QueryEscape(cursor), Out: &page, Timeout: pageTimeout}); err != nil {
			return nil, "", err
		}
		if items, warning, cursor = append(items, page.Items...), cmp.Or(warning, page.Warning), page.Next; cursor == "" {
			return items, warning, nil
		}
	}
}
