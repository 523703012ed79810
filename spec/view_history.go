package spec

import "time"

// AuditRecord is one change that a person or a token made.
type AuditRecord struct {
	At time.Time `json:"at"`
	By string    `json:"by"`
	// Action is a kind of thing and a verb, such as "run.submit" or "secret.set".
	Action string `json:"action"`
	// Target names the thing: a run, RUN/JOB, a schedule, a secret and so on.
	Target string `json:"target"`
	// Tenant is empty for a change to the whole cluster.
	Tenant string `json:"tenant"`
	// Run is the one that the change started or acted on.
	Run string `json:"run,omitempty"`
	// Detail never holds a value that was stored.
	Detail string `json:"detail,omitempty"`
}

// WorkflowStats sums up the kept runs of a workflow that began in a span of time and
// have ended. Its percentiles are within 2% of the exact ones.
type WorkflowStats struct {
	Workflow  string    `json:"workflow"`
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until,omitzero"`
	Runs      int       `json:"runs"`
	Completed int       `json:"completed"`
	Failed    int       `json:"failed"`
	Cancelled int       `json:"cancelled"`
	// SuccessRate is the share of Runs that completed, from 0 to 1.
	SuccessRate float64 `json:"success_rate"`
	// P50Seconds and P95Seconds are of the runs that completed.
	P50Seconds float64 `json:"p50_seconds"`
	P95Seconds float64 `json:"p95_seconds"`
	// Jobs has the slowest first.
	Jobs []JobStats `json:"jobs"`
	// Warning says what the figures leave out.
	Warning string `json:"warning,omitempty"`
}

// JobStats sums up the times that a job's command ran to its end. Each item of a
// fan-out counts under the job that fanned out.
type JobStats struct {
	ID     string `json:"id"`
	Runs   int    `json:"runs"`
	Failed int    `json:"failed"`
	// Retries counts the attempts before the last.
	Retries int `json:"retries"`
	// These are of the last attempt: how long it ran, and how long it was queued.
	P50Seconds      float64 `json:"p50_seconds"`
	P95Seconds      float64 `json:"p95_seconds"`
	QueueP50Seconds float64 `json:"queue_p50_seconds"`
	QueueP95Seconds float64 `json:"queue_p95_seconds"`
}

// RunExplanation says where the time of a run went, up to its end or until now.
type RunExplanation struct {
	Run     string   `json:"run"`
	State   RunState `json:"state"`
	Seconds float64  `json:"seconds"`
	// These three are the sums over Path, and add up to Seconds.
	WaitingSeconds float64 `json:"waiting_seconds"`
	QueuedSeconds  float64 `json:"queued_seconds"`
	RunningSeconds float64 `json:"running_seconds"`
	// Path is the critical one, first job first: each job is the last that the next waited for.
	Path []PathStep `json:"path"`
}

// PathStep is a job on a critical path, from the end of the one before it to its own.
type PathStep struct {
	Job   string   `json:"job"`
	State JobState `json:"state"`
	// Attempts counts those in that time, and Worker ran the last of them.
	Attempts int    `json:"attempts"`
	Worker   string `json:"worker,omitempty"`
	// WaitingSeconds is the time in which it was neither queued nor running, and
	// WaitingFor names the causes, such as "approval" or "backoff".
	WaitingSeconds float64  `json:"waiting_seconds"`
	WaitingFor     []string `json:"waiting_for,omitempty"`
	QueuedSeconds  float64  `json:"queued_seconds"`
	RunningSeconds float64  `json:"running_seconds"`
}
