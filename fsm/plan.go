package fsm

import (
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
)

// plan is a workflow as the log holds it: defaults are resolved, parents are
// positions, and jobs that are set up alike share their settings. It never
// changes, so runs share its slices.
type plan struct {
	Name string `msgpack:"name,omitempty"`
	// Env holds NAME=VALUE pairs, in order of name, as all such lists here do.
	Env       []string      `msgpack:"env,omitempty"`
	Params    []param       `msgpack:"params,omitempty"`
	Deadline  time.Duration `msgpack:"deadline,omitempty"`
	Key       string        `msgpack:"key,omitempty"`
	Limit     int           `msgpack:"limit,omitempty"`
	Bundle    string        `msgpack:"bundle,omitempty"`
	Scripts   []string      `msgpack:"scripts,omitempty"`
	Settings  []*settings   `msgpack:"settings"`
	Jobs      []plannedJob  `msgpack:"jobs"`
	OnFailure *plannedJob   `msgpack:"on_failure,omitempty"`
}

type param struct {
	Name     string `msgpack:"name"`
	Default  string `msgpack:"default,omitempty"`
	Required bool   `msgpack:"required,omitempty"`
}

type plannedJob struct {
	ID       string   `msgpack:"id"`
	Argv     []string `msgpack:"argv,omitempty"`
	Settings int32    `msgpack:"settings,omitempty"`
	Parents  []int32  `msgpack:"parents,omitempty"`
	// Outside names parents in the run that the job joins, and Digest tells a
	// repeat of such a job from another with its id.
	Outside []string `msgpack:"outside,omitempty"`
	Digest  string   `msgpack:"digest,omitempty"`
}

// settings are all of a job's definition but its id, command and parents.
type settings struct {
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
	Inputs  []input  `msgpack:"inputs,omitempty"`
	Each    *each    `msgpack:"each,omitempty"`
	// Patience, when set, is how long the job waits for an answer to Question.
	Question string        `msgpack:"question,omitempty"`
	Patience time.Duration `msgpack:"patience,omitempty"`
	Port     int           `msgpack:"port,omitempty"`
	Health   string        `msgpack:"health,omitempty"`
	Replicas int           `msgpack:"replicas,omitempty"`
	// Execution holds the options that are for the worker, and Needs the capabilities
	// that it must have for them.
	Execution execution.Options `msgpack:"execution,omitempty"`
	Needs     []string          `msgpack:"needs,omitempty" format:"2"`
}

// options returns all that are for the worker. Those of format 1 stand outside
// Execution, because their place in the stored bytes is fixed.
func (d *settings) options() execution.Options {
	o := d.Execution
	o.Dir, o.Timeout, o.Port, o.Health = d.Dir, d.Timeout, d.Port, d.Health
	return o
}

// input puts the output Key of Job into the variable Name.
type input struct {
	Name string `msgpack:"name,omitempty"`
	Job  string `msgpack:"job"`
	Key  string `msgpack:"key"`
}

type each struct {
	Items []string `msgpack:"items,omitempty"`
	Range int      `msgpack:"range,omitempty"`
	From  *input   `msgpack:"from,omitempty"`
}

// sources lists every output that the job reads.
func (d *settings) sources() []input {
	if d.Each == nil || d.Each.From == nil {
		return d.Inputs
	}
	return append([]input{*d.Each.From}, d.Inputs...)
}

// weight is the number of jobs that one with these settings is known to come to.
func (d *settings) weight() int {
	if d.Each == nil {
		return 1
	}
	return 1 + max(d.Each.Range, len(d.Each.Items))
}

// weight is the number of jobs that a run of the plan is known to come to.
func (p *plan) weight() int {
	n := 0
	for i := range p.Jobs {
		n += p.Settings[p.Jobs[i].Settings].weight()
	}
	return n
}
