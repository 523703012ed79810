package spec

// Workflow is a definition: a graph of jobs. Optional fields whose zero value
// has a meaning of its own are pointers, so that a job can override a default
// with zero.
type Workflow struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Version is the author's own label. Titan numbers revisions itself.
	Version string `json:"version,omitempty"`
	// Params are the only names that a caller may set. Nil means required.
	Params map[string]*string `json:"params,omitempty"`
	Env    map[string]string  `json:"env,omitempty"`
	// Defaults apply to jobs of type run.
	Defaults *JobOptions `json:"defaults,omitempty"`
	// Project ships the folder of the workflow file. Files narrows it by globs.
	Project *bool    `json:"project,omitempty"`
	Files   []string `json:"files,omitempty"`
	// Deadline fails a run that has not ended so long after its admission.
	Deadline Duration `json:"deadline,omitempty"`
	// OnFailure starts when the run would end failed.
	OnFailure *Job `json:"on_failure,omitempty"`
	// Concurrency is held from the start of a run to its end.
	Concurrency *Concurrency `json:"concurrency,omitempty"`
	Jobs        []Job        `json:"jobs"`
}

// Job is one node of a workflow.
type Job struct {
	ID        string   `json:"id,omitempty"`
	Type      JobType  `json:"type,omitempty"`
	Command   Command  `json:"command,omitzero"`
	DependsOn []string `json:"depends_on,omitempty"`
	// File is a shipped script, and Args are its arguments.
	File string   `json:"file,omitempty"`
	Args []string `json:"args,omitempty"`
	// Inputs maps an environment variable to an ancestor's output, as JOB.KEY.
	Inputs map[string]string `json:"inputs,omitempty"`
	Each   *Each             `json:"each,omitempty"`
	// Message is a gate's question.
	Message string `json:"message,omitempty"`
	// HITLMessage and MaxWaitSeconds are a gate's Message and Timeout. On any
	// other job they make it wait for approval after it has succeeded.
	HITLMessage    string   `json:"hitl_message,omitempty"`
	MaxWaitSeconds Duration `json:"max_wait_seconds,omitempty"`
	// Port, Health and Replicas describe a service.
	Port     int    `json:"port,omitempty"`
	Health   string `json:"health,omitempty"`
	Replicas int    `json:"replicas,omitempty"`
	JobOptions
}

// JobOptions are the fields of a job that a workflow's defaults can supply.
type JobOptions struct {
	When         When              `json:"when,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	Dir          string            `json:"dir,omitempty"`
	Requirement  []string          `json:"requirement,omitempty"`
	Priority     *int              `json:"priority,omitempty"`
	Affinity     *bool             `json:"affinity,omitempty"`
	Delay        *Duration         `json:"delay,omitempty"`
	Timeout      *Duration         `json:"timeout,omitempty"`
	Retries      *int              `json:"retries,omitempty"`
	Backoff      *Duration         `json:"backoff,omitempty"`
	AllowFailure *bool             `json:"allow_failure,omitempty"`
	OnLost       OnLost            `json:"on_lost,omitempty"`
	MaxLosses    *Losses           `json:"max_losses,omitempty"`
	Concurrency  *Concurrency      `json:"concurrency,omitempty"`
	// Secrets maps an environment variable to the name of a secret.
	Secrets map[string]string `json:"secrets,omitempty"`
}

// Command is what a job runs. Exactly one field is set: Shell runs under
// sh -c, and Argv is executed directly. In a file it is a string or a list.
type Command struct {
	Shell string
	Argv  []string
}

// Each fans a job out. It runs over the output that From names as JOB.KEY if
// that is set, else over 0 to Range-1 if that is set, else over Items. In a
// file it is a string, {range: N} or a list.
type Each struct {
	Items []string
	Range int
	From  string
}

// Concurrency lets at most Limit holders of Key go at once within a tenant.
// A Limit of zero means one. An attempt on a lost worker stops counting, though
// it may still be running.
type Concurrency struct {
	Key   string `json:"key"`
	Limit int    `json:"limit,omitempty"`
}

// JobType says what kind of node a job is.
type JobType string

// The types of job. The empty type means TypeRun.
const (
	TypeRun     JobType = "run"
	TypeGate    JobType = "gate"
	TypeService JobType = "service"
)

// When says how a job's parents must have ended for it to start.
type When string

// The conditions on parents. The empty one means WhenSuccess.
const (
	WhenSuccess When = "success"
	WhenFailure When = "failure"
	WhenAlways  When = "always"
)

// OnLost says what becomes of a job whose worker is lost or drained.
type OnLost string

// The answers to a loss. The empty one means OnLostRetry.
const (
	OnLostRetry OnLost = "retry"
	OnLostFail  OnLost = "fail"
)

// Losses is the number of lost attempts at which a job fails.
type Losses int

// UnlimitedLosses is written "unlimited" in a file.
const UnlimitedLosses Losses = -1
