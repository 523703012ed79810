package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/titan/titan/spec"
)

// LogQuery selects a chunk of an attempt's output.
type LogQuery struct {
	// Attempt counts from 1. Zero means the latest.
	Attempt int
	Offset  int64
	// Tail, when positive, starts so many lines before the end instead.
	Tail int
	// Wait is how long to block while there is nothing new.
	Wait time.Duration
	// Timestamps puts before each line the time at which its worker read it, in UTC, or
	// "-" if that is not known.
	Timestamps bool
	// Grep keeps the lines that match an RE2 expression. Tail counts lines before that.
	// A chunk may then be empty although Next has moved on.
	Grep string
}

// LogChunk is a part of an attempt's output.
type LogChunk struct {
	Data    []byte
	Attempt int
	// Next is the offset of the chunk that follows.
	Next int64
	// Done says that the attempt has ended and nothing follows.
	Done bool
	// Partial, on the last chunk that there is, says that the end of the log is or may be
	// missing, or all of it: as a rule, because its worker was lost.
	Partial bool
	// Truncated says that output is missing here, because the log passed its limit,
	// could not be written, or was lost in part.
	Truncated bool
}

// Log reads one chunk of a job's output. Most callers want CopyLog.
func (c *Client) Log(ctx context.Context, run, job string, q LogQuery) (LogChunk, error) {
	chunk, _, err := c.readLog(ctx, get(q.values(), "runs", run, "jobs", job, "log"), q.Wait)
	return chunk, err
}

func (q LogQuery) values() url.Values {
	values := query("attempt", number(q.Attempt), "offset", number(q.Offset), "tail", number(q.Tail))
	if q.Timestamps {
		values.Set("timestamps", "true")
	}
	if q.Grep != "" {
		values.Set("grep", q.Grep)
	}
	if q.Wait > 0 {
		values.Set("wait", q.Wait.String())
	}
	return values
}

// readLog also returns the attempt's fence, where the route gives it.
func (c *Client) readLog(ctx context.Context, r request, wait time.Duration) (chunk LogChunk, fence int64, err error) {
	r.hold, r.waitsThroughOutage = wait, wait > 0
	r.read = func(response *http.Response) (err error) {
		if chunk.Next, err = strconv.ParseInt(response.Header.Get("Titan-Next-Offset"), 10, 64); err != nil {
			return misdirectedError{err}
		}
		chunk.Attempt, _ = strconv.Atoi(response.Header.Get("Titan-Attempt")) // absent before the first attempt
		chunk.Done = response.Header.Get("Titan-Done") == "true"
		chunk.Partial = response.Header.Get("Titan-Partial") == "true"
		chunk.Truncated = response.Header.Get("Titan-Truncated") == "true"
		fence, _ = strconv.ParseInt(response.Header.Get("Titan-Fence"), 10, 64)
		chunk.Data, err = io.ReadAll(response.Body)
		return err
	}
	err = c.send(ctx, r, nil)
	return chunk, fence, err
}

// LogOptions say what CopyLog copies.
type LogOptions struct {
	// Attempt counts from 1. Zero means the latest.
	Attempt int
	// Tail, when positive, starts so many lines before the end.
	Tail int
	// Follow waits for the job to start, and copies until the attempt has ended.
	// Without Attempt it goes on through later attempts until the job has ended.
	Follow bool
	// Timestamps and Grep are as in a LogQuery.
	Timestamps bool
	Grep       string
	// OnAttempt, if set, is called before the output of each attempt.
	OnAttempt func(number int)
	// OnPartial, if set, is called when the end of an attempt's log, or all of it, is or may be gone.
	OnPartial func(number int)
	// OnTruncated, if set, is called where a part of an attempt's log is missing.
	OnTruncated func(number int)
}

func (o LogOptions) query(attempt int) LogQuery {
	q := LogQuery{Attempt: attempt, Tail: o.Tail, Timestamps: o.Timestamps, Grep: o.Grep}
	if o.Follow {
		q.Wait = longPoll
	}
	return q
}

// exhausted reports whether a chunk shows that there is nothing more to read just now.
func (q LogQuery) exhausted(chunk LogChunk) bool {
	return chunk.Partial || len(chunk.Data) == 0 && (q.Grep == "" || chunk.Next == q.Offset)
}

func (o LogOptions) write(w io.Writer, chunk LogChunk) error {
	if chunk.Partial && o.OnPartial != nil {
		o.OnPartial(chunk.Attempt)
	}
	if chunk.Truncated && o.OnTruncated != nil {
		o.OnTruncated(chunk.Attempt)
	}
	_, err := w.Write(chunk.Data)
	return err
}

// CopyLog writes a job's output to w, each byte once. A job that has not
// started has none. Following outlasts elections and restarts.
func (c *Client) CopyLog(ctx context.Context, w io.Writer, run, job string, o LogOptions) error {
	if !o.Follow {
		status, err := c.Job(ctx, run, job)
		if err != nil || (len(status.Attempts) == 0 && o.Attempt == 0) {
			return err
		}
		if o.Attempt == 0 {
			o.Attempt = latestAttempt(status)
		}
		return c.copyAttempt(ctx, w, run, job, o.Attempt, o)
	}
	for next := o.Attempt; ; next++ {
		status, err := c.awaitAttempt(ctx, run, job, max(next, 1))
		if err != nil {
			return err
		}
		if next == 0 {
			next = max(latestAttempt(status), 1)
		}
		if o.Attempt == 0 {
			i := slices.IndexFunc(status.Attempts, func(a spec.Attempt) bool { return a.Number >= next })
			if i < 0 {
				return nil
			}
			next = status.Attempts[i].Number
		}
		if err := c.copyAttempt(ctx, w, run, job, next, o); err != nil || o.Attempt != 0 {
			return err
		}
		o.Tail = 0
	}
}

func latestAttempt(job spec.JobStatus) int {
	if len(job.Attempts) == 0 {
		return 0
	}
	return job.Attempts[len(job.Attempts)-1].Number
}

// awaitAttempt returns the job once it has that attempt or has ended.
func (c *Client) awaitAttempt(ctx context.Context, run, job string, attempt int) (spec.JobStatus, error) {
	// A large run changes thousands of times a second, and each change wakes this wait.
	const pollInterval = 50 * time.Millisecond
	for revision := uint64(0); ; {
		r := get(nil, "runs", run, "jobs", job)
		r.waitsThroughOutage = true
		status, err := call[spec.JobStatus](ctx, c, r, nil)
		if err != nil || status.State.Ended() || latestAttempt(status) >= attempt {
			return status, err
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return status, err
		}
		changed, err := c.WaitChange(ctx, run, revision)
		if err != nil {
			return status, err
		}
		revision = changed.Revision
	}
}

func (c *Client) copyAttempt(ctx context.Context, w io.Writer, run, job string, attempt int, o LogOptions) error {
	if o.OnAttempt != nil {
		o.OnAttempt(attempt)
	}
	q := o.query(attempt)
	for {
		chunk, err := c.Log(ctx, run, job, q)
		if err != nil {
			return err
		}
		if err := o.write(w, chunk); err != nil {
			return err
		}
		if chunk.Done || (!o.Follow && q.exhausted(chunk)) {
			return nil
		}
		q.Offset, q.Tail = chunk.Next, 0
	}
}
