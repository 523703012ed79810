package api

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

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
	deadline := time.Now().Add(min(wait, maxLogWait))
	r, err := c.reader()
	for err == nil {
		var next logStep
		if next, err = c.readChunk(r, in, max(time.Until(deadline), 0)); err != nil {
			break
		}
		if next.pause == 0 {
			c.sendChunk(next.attempt.Number, next.chunk)
			return nil
		}
		// Building a job's status is too dear to do under the state's lock.
		seen, _, _ := r.runs.RunRevision(c.tenant, in.Run)
		r, err = c.reread(next.pause, func(runs runReader) bool {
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

func (c *call) readChunk(r reader, in *logInput, wait time.Duration) (logStep, error) {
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
		if attempt, found := r.runs.ServiceAttempt(c.tenant, in.Run, in.Job, in.Attempt); found {
			return c.readAttempt(r, attempt, request)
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
	return c.readAttempt(r, job.Attempts[at], request)
}

func (c *call) readAttempt(r reader, attempt spec.Attempt, request wire.LogRequest) (logStep, error) {
	request.Fence = attempt.Fence
	chunk, err := c.fetchChunk(r, attempt, request)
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

// fetchChunk reads from the attempt's worker or, if that or the log is gone,
// from the tail in the state.
func (c *call) fetchChunk(r reader, attempt spec.Attempt, request wire.LogRequest) (wire.LogChunk, error) {
	ctx, cancel := c.blocking()
	defer cancel()
	timed, stop := context.WithTimeout(ctx, request.Wait+quorumTimeout)
	defer stop()
	chunk, err := c.api.config.Hub.ReadLog(timed, attempt.Worker, request)
	if ctx.Err() != nil {
		return chunk, context.Cause(ctx)
	}
	if err != nil {
		known := slices.ContainsFunc(r.live.Workers(), func(w spec.WorkerStatus) bool { return w.Name == attempt.Worker })
		if known && attempt.Outcome != spec.OutcomeLost || attempt.Outcome == "" {
			// It may be finding a new leader. If not, it is soon declared lost.
			return chunk, unavailable("worker %s has the log, and cannot be reached just now", attempt.Worker)
		}
		return storedTail(attempt, request), c.stillAllowed(c.api.node.Stale())
	}
	if chunk.Error != "" {
		return chunk, unavailable("worker %s cannot read the log: %s", attempt.Worker, chunk.Error)
	}
	if logGone(r, attempt, chunk) {
		chunk = storedTail(attempt, request)
	}
	return chunk, c.stillAllowed(c.api.node.Stale())
}

func logGone(r reader, attempt spec.Attempt, chunk wire.LogChunk) bool {
	empty := chunk.Done && chunk.Next == 0
	if chunk.Gone || empty && attempt.Tail != "" {
		return true
	}
	// An older worker does not say. If it joined later, on its folder's first use,
	// it is a replacement, or at best the same worker after it was lost.
	w := r.live.Worker(attempt.Worker)
	return empty && !chunk.Silent && w != nil && w.Boot == 1 && time.Unix(0, w.JoinedAt).After(attempt.StartedAt)
}

func storedTail(attempt spec.Attempt, request wire.LogRequest) wire.LogChunk {
	// Where the tail falls in the log is unknown, so one who has read part of the
	// log is not given it: they would see lines twice.
	if request.Offset > 0 {
		return wire.LogChunk{Next: request.Offset, Done: true, Gone: true}
	}
	lines := slices.Collect(strings.Lines(attempt.Tail))
	if request.Lines > 0 {
		lines = lines[max(len(lines)-request.Lines, 0):]
	}
	return wire.LogChunk{Data: []byte(strings.Join(lines, "")), Next: int64(len(attempt.Tail)), Done: true, Gone: true}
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
