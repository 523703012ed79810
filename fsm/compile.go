package fsm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/spec"
)

// The defaults of a job. They are resolved before the log, so that changing one
// does not change how an old log replays.
const (
	defaultPriority  = 1
	defaultBackoff   = time.Second
	defaultMaxLosses = 3
	defaultPatience  = 48 * time.Hour
	defaultHandlerID = "on_failure"
)

// maxSettingsBytes keeps a small file, in which many unlike jobs inherit large
// defaults, from growing into a huge plan.
const maxSettingsBytes = spec.MaxRequestBytes

// pickedMark, in a job's environment, tells the worker that Titan chose the
// program, which the job's PATH must then not replace. It is a variable since
// format 1 has no field for it. No job can set one of that name.
const pickedMark = "TITAN_PICKED=1"

// compiler turns a valid workflow into a plan.
type compiler struct {
	plan     *plan
	defaults spec.JobOptions
	// sharedEnv stands before each job's own.
	sharedEnv []string
	// sharedPath says that every job may have a PATH other than its worker's.
	sharedPath bool
	// known finds settings by the encoding of what a job says itself, which
	// keeps large defaults from costing time for every job.
	known   map[string]int32
	buffer  bytes.Buffer
	encoder *msgpack.Encoder
	// settingsBytes is the encoded size of the plan's settings so far.
	settingsBytes int
}

// outline returns the plan of a workflow without its jobs.
func outline(w *spec.Workflow, bundle string) *plan {
	p := &plan{Name: w.Name, Env: pairs(w.Env), Deadline: time.Duration(w.Deadline), Bundle: bundle}
	for _, name := range slices.Sorted(maps.Keys(w.Params)) {
		p.Params = append(p.Params, param{Name: name, Default: pick(w.Params[name], nil, ""), Required: w.Params[name] == nil})
	}
	if w.Concurrency != nil {
		p.Key, p.Limit = w.Concurrency.Key, max(w.Concurrency.Limit, 1)
	}
	return p
}

// compile adds a workflow's jobs to its outline. Those that join a run get its
// environment, which is not known here.
func (p *plan) compile(w *spec.Workflow, sharedEnv []string, joins bool) error {
	p.Jobs = make([]plannedJob, len(w.Jobs))
	c := &compiler{plan: p, defaults: pick(w.Defaults, nil, spec.JobOptions{}), sharedEnv: sharedEnv, known: map[string]int32{}}
	c.sharedPath = joins || hasPath(w.Env, c.defaults.Env, c.defaults.Secrets) || hasPath(w.Params)
	c.encoder = newEncoder(&c.buffer)
	c.encoder.SetSortMapKeys(true)

	positions := make(map[string]int32, len(w.Jobs))
	for i := range w.Jobs {
		positions[w.Jobs[i].ID] = int32(i)
	}
	for i := range w.Jobs {
		planned, err := c.job(&w.Jobs[i])
		if err != nil {
			return err
		}
		for _, parent := range w.Jobs[i].DependsOn {
			if position, ok := positions[parent]; ok {
				planned.Parents = append(planned.Parents, position)
			} else {
				planned.Outside = append(planned.Outside, parent)
			}
		}
		planned.Parents, planned.Outside = sortedSet(planned.Parents), sortedSet(planned.Outside)
		p.Jobs[i] = planned
	}
	if w.OnFailure != nil {
		handler, err := c.job(w.OnFailure)
		if err != nil {
			return err
		}
		handler.ID = cmp.Or(handler.ID, defaultHandlerID)
		if _, taken := positions[handler.ID]; taken {
			return spec.Errorf(spec.CodeInvalid, "on_failure has the id %s, and so does a job: give it another", handler.ID)
		}
		p.OnFailure = &handler
	}
	p.Scripts = sortedSet(p.Scripts)
	return nil
}

// compileWhole compiles a workflow that must hold all of its jobs' parents.
func compileWhole(w *spec.Workflow, bundle string) (*plan, error) {
	p := outline(w, bundle)
	if err := p.compile(w, nil, false); err != nil {
		return nil, err
	}
	if len(p.Jobs) == 0 {
		return nil, spec.Errorf(spec.CodeInvalid, "the workflow has no jobs")
	}
	for i := range p.Jobs {
		if j := &p.Jobs[i]; len(j.Outside) > 0 {
			return nil, spec.Errorf(spec.CodeInvalid, "job %s depends on %s, which is not in the workflow", j.ID, j.Outside[0])
		}
	}
	return p, nil
}

func (c *compiler) job(j *spec.Job) (plannedJob, error) {
	position, err := c.share(j)
	if err != nil {
		return plannedJob{}, err
	}
	d, planned := c.plan.Settings[position], plannedJob{ID: j.ID, Settings: position}
	switch {
	case j.File != "":
		script := path.Clean(j.File)
		relative, err := filepath.Rel(d.Dir, script)
		if err != nil {
			return planned, spec.Errorf(spec.CodeInvalid, "job %s runs the shipped file %s, so its dir must be inside the workspace", j.ID, j.File)
		}
		planned.Argv = slices.Concat(interpreter(script), []string{"./" + relative}, j.Args)
		c.plan.Scripts = append(c.plan.Scripts, script)
	case len(j.Command.Argv) > 0:
		planned.Argv = j.Command.Argv
	case d.Type != spec.TypeGate:
		planned.Argv = []string{"sh", "-c", j.Command.Shell}
	}
	return planned, nil
}

// share returns the position of a job's settings in the plan, where it adds
// them unless a job that is set up alike has done so.
func (c *compiler) share(j *spec.Job) (int32, error) {
	own := *j
	own.ID, own.Command, own.DependsOn, own.Args = "", spec.Command{}, nil, nil
	if j.File != "" {
		own.File = path.Dir(path.Clean(j.File))
	}
	marked := c.needsMark(j)
	if marked {
		own.Command.Shell = pickedMark
	}
	if position, ok := c.known[string(c.encode(&own))]; ok {
		return position, nil
	}
	position := int32(len(c.plan.Settings))
	c.known[c.buffer.String()] = position
	d := c.settings(j)
	d.Dir = cmp.Or(d.Dir, own.File)
	if len(c.sharedEnv) > 0 {
		d.Env = slices.Concat(c.sharedEnv, d.Env)
	}
	if marked {
		d.Env = append(d.Env, pickedMark)
	}
	if c.settingsBytes += len(c.encode(d)); c.settingsBytes > maxSettingsBytes {
		return 0, spec.Errorf(spec.CodeTooLarge, "with defaults filled in, the settings of the jobs pass the limit of %d MiB: ship bulk data as a file",
			maxSettingsBytes>>20)
	}
	c.plan.Settings = append(c.plan.Settings, d)
	return position, nil
}

// needsMark reports whether Titan picks a job's program, and its PATH may be its own.
func (c *compiler) needsMark(j *spec.Job) bool {
	return (c.sharedPath || hasPath(j.Env, j.Secrets, j.Inputs)) && (j.Command.Shell != "" || interpreter(path.Clean(j.File)) != nil)
}

func hasPath[V any](layers ...map[string]V) bool {
	return slices.ContainsFunc(layers, func(variables map[string]V) bool {
		_, set := variables["PATH"]
		return set
	})
}

// encode returns bytes that are valid until the next call.
func (c *compiler) encode(value any) []byte {
	c.buffer.Reset()
	mustEncode(c.encoder.Encode(value))
	return c.buffer.Bytes()
}

func interpreter(script string) []string {
	switch path.Ext(script) {
	case ".py":
		return []string{"python3", "-u"}
	case ".sh":
		return []string{"bash"}
	}
	return nil
}

func (c *compiler) settings(j *spec.Job) *settings {
	kind := cmp.Or(spec.JobType(strings.ToLower(string(j.Type))), spec.TypeRun)
	var base spec.JobOptions
	if kind == spec.TypeRun {
		base = c.defaults
	}
	d := &settings{
		Type:         kind,
		When:         cmp.Or(j.When, base.When, spec.WhenSuccess),
		Env:          pairs(base.Env, j.Env),
		Dir:          cmp.Or(j.Dir, base.Dir),
		Tags:         tags(j.Requirement, base.Requirement),
		Priority:     pick(j.Priority, base.Priority, defaultPriority),
		Affinity:     pick(j.Affinity, base.Affinity, false),
		Delay:        time.Duration(pick(j.Delay, base.Delay, 0)),
		Timeout:      time.Duration(pick(j.Timeout, base.Timeout, 0)),
		Retries:      pick(j.Retries, base.Retries, 0),
		Backoff:      time.Duration(pick(j.Backoff, base.Backoff, spec.Duration(defaultBackoff))),
		AllowFailure: pick(j.AllowFailure, base.AllowFailure, false),
		AtMostOnce:   cmp.Or(j.OnLost, base.OnLost) == spec.OnLostFail,
		MaxLosses:    int(pick(j.MaxLosses, base.MaxLosses, defaultMaxLosses)),
		Secrets:      pairs(base.Secrets, j.Secrets),
		Question:     cmp.Or(j.Message, j.HITLMessage),
	}
	if limit := cmp.Or(j.Concurrency, base.Concurrency); limit != nil {
		d.Key, d.Limit = limit.Key, max(limit.Limit, 1)
	}
	if len(j.Inputs) > 0 {
		for _, name := range slices.Sorted(maps.Keys(j.Inputs)) {
			d.Inputs = append(d.Inputs, parseInput(name, j.Inputs[name]))
		}
	}
	if e := j.Each; e != nil {
		d.Each = &each{Items: e.Items, Range: e.Range}
		if e.From != "" {
			from := parseInput("", e.From)
			d.Each = &each{From: &from}
		}
	}
	switch {
	case kind == spec.TypeGate:
		d.Patience = cmp.Or(d.Timeout, time.Duration(j.MaxWaitSeconds), defaultPatience)
	case j.HITLMessage != "":
		d.Patience = cmp.Or(time.Duration(j.MaxWaitSeconds), defaultPatience)
	}
	if kind == spec.TypeService {
		d.Port, d.Health, d.Replicas = j.Port, j.Health, max(j.Replicas, 1)
	}
	return d
}

// parseInput splits JOB.KEY at its last dot, since only the job may have more.
func parseInput(name, source string) input {
	dot := strings.LastIndexByte(source, '.')
	return input{Name: name, Job: source[:max(dot, 0)], Key: source[dot+1:]}
}

func tags(own, inherited []string) []string {
	if own == nil {
		own = inherited
	}
	var set []string
	for _, tag := range own {
		if tag = strings.ToLower(tag); tag != "general" {
			set = append(set, tag)
		}
	}
	return sortedSet(set)
}

func pick[T any](own, inherited *T, fallback T) T {
	if chosen := cmp.Or(own, inherited); chosen != nil {
		return *chosen
	}
	return fallback
}

// pairs merges maps, of which the later win, into NAME=VALUE pairs.
func pairs(layers ...map[string]string) []string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	if len(merged) == 0 {
		return nil
	}
	list := make([]string, 0, len(merged))
	for name, value := range merged {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

func unpair(list []string) map[string]string {
	if len(list) == 0 {
		return nil
	}
	values := make(map[string]string, len(list))
	for _, pair := range list {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

// lookup returns the value of a name in a list of pairs.
func lookup(list []string, name string) (string, bool) {
	for _, pair := range list {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value, true
		}
	}
	return "", false
}

func sortedSet[T cmp.Ordered](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}

// digest hashes the canonical form of a request, which is its JSON: keys are
// sorted, and a field that a later release adds is absent while it is unset.
func digest(parts ...any) (string, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		return "", spec.Errorf(spec.CodeInvalid, "encode the request: %v", err)
	}
	return "1:" + hex.EncodeToString(hash.Sum(nil)[:16]), nil
}
