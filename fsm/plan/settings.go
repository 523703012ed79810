package plan

import (
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
)

// Settings are all of a job's definition but its id, command and parents.
type Settings struct {
	Type         spec.JobType  `msgpack:"type,omitempty"`
	When         spec.When     `msgpack:"when,omitempty"`
	Env          []string      `msgpack:"env,omitempty"`
	Dir          string        `msgpack:"dir,omitempty"`
	Tags         []string      `msgpack:"tags,omitempty"`
	Priority     int           `msgpack:"priority,omitempty"`
	Affinity     bool          `msgpack:"affinity,omitempty"`
	Delay        time.Duration `msgpack:"delay,omitempty"`
	Timeout      time.Duration `msgpack:"timeout,omitempty"`
	Retries      int           `msgpack:"retries,omitempty"`
	Backoff      time.Duration `msgpack:"backoff,omitempty"`
	AllowFailure bool          `msgpack:"allow_failure,omitempty"`
	AtMostOnce   bool          `msgpack:"at_most_once,omitempty"`
	// MaxLosses is negative for no limit.
	MaxLosses int `msgpack:"max_losses,omitempty"`
	// Key and Limit are the job's concurrency.
	Key   string `msgpack:"key,omitempty"`
	Limit int    `msgpack:"limit,omitempty"`
	// Secrets holds VARIABLE=SECRET pairs.
	Secrets []string `msgpack:"secrets,omitempty"`
	Inputs  []Input  `msgpack:"inputs,omitempty"`
	Each    *Each    `msgpack:"each,omitempty"`
	// ApprovalTimeout, when set, is how long the job waits for an answer to Question.
	Question        string        `msgpack:"question,omitempty"`
	ApprovalTimeout time.Duration `msgpack:"patience,omitempty"`
	Port            int           `msgpack:"port,omitempty"`
	Health          string        `msgpack:"health,omitempty"`
	Replicas        int           `msgpack:"replicas,omitempty"`
	// Execution holds the options that are for the worker, and Needs the capabilities
	// that it must have for them.
	Execution execution.Options `msgpack:"execution,omitempty"`
	Needs     []string          `msgpack:"needs,omitempty" format:"2"`
	// AddedByJob says that a job's token added the job to its run. The leader sets it.
	AddedByJob bool        `msgpack:"added_by_job,omitempty" format:"2"`
	FileInputs []FileInput `msgpack:"file_inputs,omitempty" format:"2"`
	Cache      *Cache      `msgpack:"cache,omitempty" format:"2"`
}

// Cache says that a job may take the result of an equal one, unless that is older than
// a TTL that is set.
type Cache struct {
	TTL time.Duration `msgpack:"ttl,omitempty"`
}

// Options returns all that are for the worker. Those of format 1 stand outside
// Execution, because their place in the stored bytes is fixed.
func (d *Settings) Options() execution.Options {
	o := d.Execution
	o.Dir, o.Timeout, o.Port, o.Health = d.Dir, d.Timeout, d.Port, d.Health
	return o
}

// Input puts the output Key of Job into the variable Name.
type Input struct {
	Name string `msgpack:"name,omitempty"`
	Job  string `msgpack:"job"`
	Key  string `msgpack:"key"`
}

// FileInput puts the path of a copy of Job's artifact Path into the variable Name.
type FileInput struct {
	Name string `msgpack:"name"`
	Job  string `msgpack:"job"`
	Path string `msgpack:"path"`
}

func (in FileInput) String() string { return in.Job + "/" + in.Path }

// Each is the list that a job fans out over.
type Each struct {
	Items []string `msgpack:"items,omitempty"`
	Range int      `msgpack:"range,omitempty"`
	From  *Input   `msgpack:"from,omitempty"`
}

// Sources lists every output that the job reads.
func (d *Settings) Sources() []Input {
	if d.Each == nil || d.Each.From == nil {
		return d.Inputs
	}
	return append([]Input{*d.Each.From}, d.Inputs...)
}

// Weight is the number of jobs that one with these settings is known to come to.
func (d *Settings) Weight() int {
	if d.Each == nil {
		return 1
	}
	return 1 + max(d.Each.Range, len(d.Each.Items))
}
