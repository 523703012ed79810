package fsm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/spec"
)

// Submit starts a run of a plan.
type Submit struct {
	ID     string   `msgpack:"id"`
	Digest string   `msgpack:"digest"`
	Plan   *plan    `msgpack:"plan"`
	Params []string `msgpack:"params,omitempty"`
}

// NewSubmit returns the request for a run of a valid workflow. bundle is the
// hash of its shipped files, if it has any.
func NewSubmit(id string, w *spec.Workflow, params map[string]string, bundle string) (Op, error) {
	p, err := compileWhole(w, bundle)
	if err != nil {
		return nil, err
	}
	op := &Submit{ID: id, Plan: p}
	if op.Params, err = p.bind(pairs(params)); err != nil {
		return nil, err
	}
	op.Digest, err = digest("submit", w, pairs(params), bundle)
	return op, err
}

func (*Submit) kind() string { return "submit" }

func (op *Submit) perform(s *State, by caller) (Reply, error) {
	if r, err := s.findRun(by.tenant, op.ID); err == nil {
		return reopen(r, op.Digest)
	}
	if err := s.checkPlan(by.tenant, op.Plan); err != nil {
		return Reply{}, err
	}
	return s.admit(&run{Tenant: by.tenant, ID: op.ID, Digest: op.Digest, Params: op.Params, By: by.name}, op.Plan)
}

// reopen answers a request whose run id is taken.
func reopen(r *run, digest string) (Reply, error) {
	if r.Digest != digest {
		return Reply{}, spec.Errorf(spec.CodeConflict, "run %s exists with different content: choose another id", r.ID)
	}
	return Reply{Run: r.ID}, nil
}

// arguments are what a caller or a schedule gives to a named workflow.
type arguments struct {
	Workflow      string   `msgpack:"workflow"`
	Params        []string `msgpack:"params,omitempty"`
	Payload       string   `msgpack:"payload,omitempty"`
	CorrelationID string   `msgpack:"correlation_id,omitempty"`
}

func newArguments(workflow string, params map[string]string, payload json.RawMessage, correlationID string) (arguments, error) {
	a := arguments{Workflow: workflow, Params: pairs(params), CorrelationID: correlationID}
	if len(payload) > 0 {
		var compact bytes.Buffer
		if err := json.Compact(&compact, payload); err != nil {
			return a, fmt.Errorf("compact the payload: %w", err)
		}
		a.Payload = compact.String()
	}
	return a, nil
}

type start struct {
	ID        string      `msgpack:"id"`
	Digest    string      `msgpack:"digest"`
	Arguments arguments   `msgpack:"arguments"`
	At        *Occurrence `msgpack:"at,omitempty"`
}

// NewStart returns the request for a valid start. Its tenant is that of the Request.
func NewStart(message spec.Start) (Op, error) {
	a, err := newArguments(message.Workflow, message.Params, message.Payload, message.CorrelationID)
	if err != nil {
		return nil, err
	}
	op := &start{ID: message.ID, Arguments: a}
	at := ""
	if !message.At.IsZero() {
		occurrence := NewOccurrence(message.At)
		op.At, at = &occurrence, message.At.UTC().Format(time.RFC3339)
	}
	op.Digest, err = digest("start", a.Workflow, a.Params, a.Payload, a.CorrelationID, at)
	return op, err
}

func (*start) kind() string { return "start" }

func (op *start) perform(s *State, by caller) (Reply, error) {
	if r, err := s.findRun(by.tenant, op.ID); err == nil {
		return reopen(r, op.Digest)
	}
	r, p, err := s.prepare(by.tenant, op.Arguments)
	if err != nil {
		return Reply{}, err
	}
	if err := s.checkPlan(by.tenant, p); err != nil {
		return Reply{}, err
	}
	r.ID, r.Digest, r.By = op.ID, op.Digest, by.name
	if op.At != nil {
		r.ScheduledAt, r.ScheduledDate = op.At.Unix, op.At.Date
	}
	return s.admit(r, p)
}

// prepare makes a run, as yet without an id, of a named workflow as it is now.
func (s *State) prepare(tenant string, a arguments) (*run, *plan, error) {
	w, err := s.findWorkflow(tenant, a.Workflow)
	if err != nil {
		return nil, nil, err
	}
	params, err := w.Plan.bind(a.Params)
	if err != nil {
		return nil, nil, err
	}
	return &run{
		Tenant: tenant, WorkflowRevision: w.Revision, Params: params, Payload: a.Payload, CorrelationID: a.CorrelationID,
	}, w.Plan, nil
}

// bind returns the value of every param, given those that a caller has set.
func (p *plan) bind(given []string) ([]string, error) {
	values := unpair(given)
	var bound, names []string
	for _, declared := range p.Params {
		names = append(names, declared.Name)
	}
	for _, pair := range given {
		name, value, _ := strings.Cut(pair, "=")
		switch _, known := slices.BinarySearch(names, name); {
		case len(names) == 0:
			return nil, spec.Errorf(spec.CodeInvalid, "the workflow has no params, so %s cannot be set: declare it under params", name)
		case !known:
			return nil, spec.Errorf(spec.CodeInvalid, "the workflow has no param %s: it has %s", name, strings.Join(names, ", "))
		case len(value) > spec.MaxValueBytes:
			return nil, spec.Errorf(spec.CodeTooLarge, "param %s has %d bytes, and the limit is %d", name, len(value), spec.MaxValueBytes)
		case strings.ContainsRune(value, 0):
			return nil, spec.Errorf(spec.CodeInvalid, "param %s has a NUL byte, which no environment variable can hold", name)
		}
	}
	for _, declared := range p.Params {
		value, ok := values[declared.Name]
		if !ok && declared.Required {
			return nil, spec.Errorf(spec.CodeInvalid, "param %s is required: give it a value", declared.Name)
		}
		if !ok {
			value = declared.Default
		}
		bound = append(bound, declared.Name+"="+value)
	}
	return bound, nil
}

// checkPlan refuses a plan whose shipped files or secrets are not there.
func (s *State) checkPlan(tenant string, p *plan) error {
	if err := s.checkScripts(tenant, p); err != nil {
		return err
	}
	for _, d := range p.Settings {
		for _, pair := range d.Secrets {
			_, name, _ := strings.Cut(pair, "=")
			if _, ok := s.secrets.Get(scoped(tenant, name)); !ok {
				return spec.Errorf(spec.CodeInvalid, "tenant %s has no secret %s: store it with titan secret set", tenant, name)
			}
		}
	}
	return nil
}

func (s *State) checkRoom(jobs int) error {
	if s.maxOpen > 0 && s.openJobs+jobs > s.maxOpen {
		return spec.Errorf(spec.CodeFull, "the cluster has %d jobs that have not ended, and %d more would pass its limit of %d (--max-open-jobs)",
			s.openJobs, jobs, s.maxOpen)
	}
	return nil
}

// admit starts a run with all of its jobs, in one step.
func (s *State) admit(r *run, p *plan) (Reply, error) {
	if err := s.checkRoom(p.weight()); err != nil {
		return Reply{}, err
	}
	r.Workflow, r.Env, r.Settings, r.OnFailure, r.Allowance = p.Name, p.Env, p.Settings, p.OnFailure, p.Deadline
	if p.Bundle != "" {
		r.Bundles = []string{p.Bundle}
	}
	if p.Key != "" {
		r.Holds = append(r.Holds, hold{
			Key: runHold(r.Tenant, p.Key), Limit: p.Limit,
			Waiting: fmt.Sprintf("concurrency key %s is at its limit of %d", p.Key, p.Limit),
		})
	}
	s.addRun(r)

	jobs := make([]*job, len(p.Jobs))
	for i := range p.Jobs {
		planned := &p.Jobs[i]
		jobs[i] = &job{ID: planned.ID, Argv: planned.Argv, Settings: planned.Settings, Parents: planned.Parents}
		s.addJob(r, jobs[i])
	}
	for _, j := range jobs {
		r.enrol(j)
		for _, position := range j.Parents {
			s.link(r, jobs[position], j)
		}
	}
	s.acquire(r)
	return Reply{Run: r.ID, Created: true, Jobs: len(jobs)}, nil
}

// enrol adds what a run keeps about each job that it was given.
func (r *run) enrol(j *job) {
	r.Edges += len(j.Parents)
	if j.settings.Type == spec.TypeService {
		r.Services = append(r.Services, j.Key.position())
	}
}

// link makes a child wait for a parent. A parent that has already ended will
// send no event, so it is counted as met here.
func (s *State) link(r *run, parent, child *job) {
	if child.settings.Each != nil && !parent.feeds {
		s.indexJob(r, parent, leave)
		parent.feeds = true
		s.indexJob(r, parent, enter)
	}
	parent.children = append(parent.children, child.Key.position())
	if !parent.Phase.ended() {
		child.unmet++
	}
}
