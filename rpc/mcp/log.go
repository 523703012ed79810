package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

const (
	defaultLogLines = 100
	maxLogLines     = 1000
	maxLogBytes     = 16 << 10
)

type logArguments struct {
	jobName
	Attempt    ordinal   `json:"attempt,omitempty" jsonschema:"The attempt's number, from 1; the latest by default."`
	Lines      lineCount `json:"lines,omitempty" jsonschema:"How many lines from the end; 100 by default, or all with grep."`
	Grep       string    `json:"grep,omitempty" jsonschema:"Of those lines, keep the ones that match this RE2 expression."`
	Timestamps bool      `json:"timestamps,omitempty" jsonschema:"Put before each line the time at which it was printed."`
}

type logTail struct {
	State   spec.JobState `json:"state" jsonschema:"The job's state."`
	Attempt int           `json:"attempt" jsonschema:"Zero if the job has not started."`
	Text    string        `json:"text"`
	Cut     bool          `json:"cut" jsonschema:"Whether there is earlier output."`
	Done    bool          `json:"done" jsonschema:"Whether the attempt has ended."`
	// Incomplete keeps an assistant from taking a lost log for a silent job.
	Incomplete bool `json:"incomplete,omitempty" jsonschema:"Whether output is or may be missing: its worker was lost, the log passed its limit, or it is too long to search."`
}

func (t *tools) addLogTool() {
	add(t, tool{
		name: "job_log", lookup: lookUpRun,
		description: "Read the end of what a job printed, standard output and error together, up to 16 KiB.",
	}, t.jobLog)
}

func (t *tools) jobLog(ctx context.Context, a logArguments) (logTail, error) {
	job, err := t.client.Job(ctx, string(a.Run), string(a.Job))
	switch {
	case err != nil:
		return logTail{}, err
	case len(job.Items) > 0:
		return logTail{}, fmt.Errorf("job %s is a fan-out and has no log: name one of its items, such as %[1]s@0", job.ID)
	case job.CachedFrom != "" && a.Attempt == 0:
		return logTail{}, fmt.Errorf("job %s took its result from the cache, so its log is that of %s", job.ID, job.CachedFrom)
	case len(job.Attempts) == 0:
		return logTail{State: job.State}, nil
	}

	tail := logTail{State: job.State}
	query := client.LogQuery{Attempt: int(a.Attempt), Tail: int(a.Lines), Timestamps: a.Timestamps, Grep: a.Grep}
	if a.Grep == "" {
		query.Tail = cmp.Or(query.Tail, defaultLogLines)
	}
	if query.Tail > 0 && (a.Grep != "" || a.Timestamps) {
		// Filtered text does not tell where in the log it began.
		plain, err := t.client.Log(ctx, job.Run, job.ID, client.LogQuery{Attempt: query.Attempt, Tail: query.Tail})
		if err != nil {
			return logTail{}, err
		}
		query.Attempt, tail.Cut = plain.Attempt, plain.Next > int64(len(plain.Data))
	}
	// Long lines take several chunks. A job may print faster than this reads, so their number is bounded.
	const maxChunks = 2048
	for range maxChunks {
		chunk, err := t.client.Log(ctx, job.Run, job.ID, query)
		if err != nil {
			return logTail{}, err
		}
		text := tail.Text + string(chunk.Data)
		tail.Text = text[max(0, len(text)-maxLogBytes):]
		tail.Attempt, tail.Done = chunk.Attempt, chunk.Done
		tail.Cut = tail.Cut || len(text) > maxLogBytes || a.Grep == "" && chunk.Next > int64(len(tail.Text))
		tail.Incomplete = tail.Incomplete || chunk.Partial || chunk.Truncated
		// A short chunk is near enough to the end of a log that goes on. One that has ended may have a hole next.
		caughtUp := a.Grep == "" && len(chunk.Data) < maxLogBytes && isRunning(job, chunk.Attempt)
		if chunk.Done || chunk.Partial || chunk.Next == query.Offset || caughtUp {
			return tail, nil
		}
		query.Attempt, query.Offset, query.Tail = chunk.Attempt, chunk.Next, 0
	}
	tail.Incomplete = true
	return tail, nil
}

// isRunning is also true of an attempt that the job does not list.
func isRunning(job spec.JobStatus, attempt int) bool {
	return !slices.ContainsFunc(job.Attempts, func(a spec.Attempt) bool { return a.Number == attempt && a.Outcome != "" })
}
