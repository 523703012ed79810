package api

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/rpc/internal/logread"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

const (
	// maxLogWait is short because a reader takes one of the worker's few places.
	maxLogWait = 30 * time.Second
	// deliveryPause is how soon to ask again for an attempt that a worker lacks.
	deliveryPause = 20 * time.Millisecond
)

type logInput struct {
	Run     string `path:"run"`
	Job     string `path:"job"`
	Attempt int    `query:"attempt" minimum:"0" doc:"By default the latest."`
	Offset  int64  `query:"offset" minimum:"0" doc:"The Titan-Next-Offset of the previous chunk."`
	Tail    int    `query:"tail" minimum:"0" doc:"Start so many lines before the end."`
	Wait    string `query:"wait" doc:"Block for up to so long while there is nothing to read."`
	LineFilter
}

// LineFilter is exported only because the router skips the fields of an unexported one.
type LineFilter struct {
	Timestamps bool   `query:"timestamps" doc:"Put before each line the time at which it was printed."`
	Grep       string `query:"grep" doc:"Keep the lines that match this RE2 expression. A chunk may then be empty although more follows."`
}

func (in LineFilter) parse() (logread.Filter, error) {
	filter, err := logread.NewFilter(in.Timestamps, in.Grep)
	if err != nil {
		return filter, invalid("grep: %v", err)
	}
	return filter, nil
}

func (a *API) addLogRoute() {
	stream(a, route{pattern: "GET /v1/runs/{run}/jobs/{job}/log", id: "readLog",
		summary: "Read a chunk of an attempt's output; the headers Titan-Attempt, Titan-Next-Offset and Titan-Done say how to go on",
		role:    spec.RoleViewer, jobs: true, place: onLeaderOnly, media: "text/plain"}, readLog)
	stream(a, route{pattern: "GET /v1/services/{name}/log", id: "readServiceLog",
		summary: "Read a chunk of the output of a live service's replica; the headers Titan-Fence, Titan-Next-Offset and Titan-Done say how to go on",
		role:    spec.RoleViewer, place: onLeaderOnly, media: "text/plain"}, readServiceLog)
}

func readLog(c *call, in *logInput) error {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return err
	}
	filter, err := in.parse()
	if err != nil {
		return err
	}
	deadline := time.Now().Add(min(wait, maxLogWait))
	r, err := c.reader()
	for err == nil {
		var next logStep
		if next, err = c.readChunk(r, in, filter, max(time.Until(deadline), 0)); err != nil {
			break
		}
		if next.pause == 0 {
			c.sendChunk(next.attempt.Number, next.chunk)
			return nil
		}
		// Building a job's status is too dear to do under the state's lock.
		seen, _, _ := r.runs.RunRevision(c.tenant, in.Run)
		r, err = c.reread(next.pause, func(runs view.View) bool {
			revision, _, _ := runs.RunRevision(c.tenant, in.Run)
			return revision != seen
		})
	}
	return err
}

// logStep is a chunk to answer with, unless there is a pause: then the state is
// worth another look when the run changes or the pause is over.
type logStep struct {
	attempt spec.Attempt
	chunk   wire.LogChunk
	pause   time.Duration
}

func (c *call) readChunk(r reader, in *logInput, filter logread.Filter, wait time.Duration) (logStep, error) {
	job, err := r.runs.Job(c.tenant, in.Run, in.Job)
	if err != nil {
		return logStep{}, err
	}
	at := len(job.Attempts) - 1
	if in.Attempt > 0 {
		at = slices.IndexFunc(job.Attempts, func(a spec.Attempt) bool { return a.Number == in.Attempt })
	}
	request := wire.LogRequest{Offset: in.Offset, Lines: in.Tail, Wait: wait}
	if at < 0 && in.Attempt > 0 {
		if attempt, found := r.live.ServiceAttempt(c.tenant, in.Run, in.Job, in.Attempt); found {
			return c.readJobAttempt(r, in, attempt, request, filter)
		}
	}
	switch {
	case at < 0 && in.Attempt > 0 && (job.State.Ended() || in.Wait == "" || in.Attempt < latestAttempt(job)):
		return logStep{}, spec.Errorf(spec.CodeNotFound, "job %s/%s has no attempt %d", in.Run, in.Job, in.Attempt)
	case at < 0 && job.State.Ended():
		return logStep{chunk: wire.LogChunk{Done: true}}, nil
	case at < 0:
		return logStep{pause: wait}, nil
	}
	return c.readJobAttempt(r, in, job.Attempts[at], request, filter)
}

func (c *call) readJobAttempt(r reader, in *logInput, attempt spec.Attempt, request wire.LogRequest, filter logread.Filter) (logStep, error) {
	log, err := r.runs.JobLog(c.tenant, in.Run, in.Job, attempt.Fence)
	if err != nil {
		return logStep{}, err
	}
	return c.readAttempt(r, attempt, log, request, filter)
}

func (c *call) readAttempt(r reader, attempt spec.Attempt, log view.Log, request wire.LogRequest, filter logread.Filter) (logStep, error) {
	request.Fence = attempt.Fence
	source := logSource{call: c, r: r, attempt: attempt, follows: request.Wait > 0, stored: logread.NewStored(&c.api.packs, log.Attempt, log.Spans)}
	chunk, err := filter.Read(request, source.fetch)
	if now := c.api.node.Stale(); source.stored.Damaged && slices.ContainsFunc(log.Spans, func(l record.Log) bool { return !now.RefersTo(l.Pack.Owner) }) {
		return logStep{}, unavailable("the log was moved while it was being read: ask again")
	}
	if chunk.Done && chunk.Next == 0 && attempt.Outcome == "" {
		// A worker says the same of an attempt that printed nothing and of one whose
		// assignment is still on its way. Only the state can tell them apart.
		return logStep{attempt: attempt, pause: min(request.Wait, deliveryPause)}, err
	}
	chunk.Truncated = chunk.Truncated || chunk.Done && strings.HasPrefix(attempt.Error, wire.LogFailure)
	return logStep{attempt: attempt, chunk: chunk}, err
}

func latestAttempt(job spec.JobStatus) int {
	if len(job.Attempts) == 0 {
		return 0
	}
	return job.Attempts[len(job.Attempts)-1].Number
}

func (c *call) sendChunk(attempt int, chunk wire.LogChunk) {
	header := c.w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Content-Length", strconv.Itoa(len(chunk.Data)))
	header.Set("Titan-Attempt", strconv.Itoa(attempt))
	header.Set("Titan-Next-Offset", strconv.FormatInt(chunk.Next, 10))
	header.Set("Titan-Done", strconv.FormatBool(chunk.Done))
	if chunk.Gone {
		header.Set("Titan-Partial", "true")
	}
	if chunk.Truncated {
		header.Set("Titan-Truncated", "true")
	}
	_, _ = c.w.Write(chunk.Data) // the caller may have gone
}
