package fsm

import (
	"encoding/json"
	"strings"

	"github.com/titan/titan/spec"
)

// maxWorkflows bounds the named workflows of a cluster.
const maxWorkflows = 100_000

// workflow is the current revision of a named workflow. A run copies what it
// needs from it, so earlier revisions need no keeping.
type workflow struct {
	Key    string `msgpack:"key"`
	Digest string `msgpack:"digest"`
	Plan   *plan  `msgpack:"plan"`
	// Definition is the workflow as its author gave it, in JSON.
	Definition      []byte `msgpack:"definition"`
	Description     string `msgpack:"description,omitempty"`
	Revision        int    `msgpack:"revision"`
	UpdatedAt       int64  `msgpack:"updated_at"`
	UpdatedBy       string `msgpack:"updated_by,omitempty"`
	LastCompletedAt int64  `msgpack:"last_completed_at,omitempty"`
}

func (s *State) findWorkflow(tenant, name string) (*workflow, error) {
	w, ok := s.workflows.Get(scoped(tenant, name))
	if !ok {
		return nil, spec.Errorf(spec.CodeNotFound, "tenant %s has no workflow %s: register it with titan workflow apply", tenant, name)
	}
	return w, nil
}

func (s *State) noteCompleted(r *run) {
	if w, ok := s.workflows.Get(scoped(r.Tenant, r.Workflow)); ok {
		next := *w
		next.LastCompletedAt = s.Now
		s.workflows.Set(w.Key, &next)
	}
}

type putWorkflow struct {
	Digest      string `msgpack:"digest"`
	Plan        *plan  `msgpack:"plan"`
	Definition  []byte `msgpack:"definition"`
	Description string `msgpack:"description,omitempty"`
}

// NewPutWorkflow returns the request to store a valid workflow under its name.
func NewPutWorkflow(w *spec.Workflow, bundle string) (Op, error) { return newPutWorkflow(w, bundle) }

func newPutWorkflow(w *spec.Workflow, bundle string) (*putWorkflow, error) {
	if w.Name == "" {
		return nil, spec.Errorf(spec.CodeInvalid, "the workflow needs a name to be stored under")
	}
	p, err := compileWhole(w, bundle)
	if err != nil {
		return nil, err
	}
	op := &putWorkflow{Plan: p, Description: w.Description}
	if op.Definition, err = json.Marshal(w); err != nil {
		return nil, spec.Errorf(spec.CodeInvalid, "encode the workflow: %v", err)
	}
	op.Digest, err = digest("workflow", json.RawMessage(op.Definition), bundle)
	return op, err
}

func (*putWorkflow) kind() string { return "put-workflow" }

func (op *putWorkflow) perform(s *State, by caller) (Reply, error) {
	if err := op.check(s, by.tenant, ""); err != nil {
		return Reply{}, err
	}
	return op.store(s, by), nil
}

// check also refuses params that a schedule's next firing could not satisfy. It
// leaves out the schedule that is being replaced along with the workflow.
func (op *putWorkflow) check(s *State, tenant, replaced string) error {
	old, replaces := s.workflows.Get(scoped(tenant, op.Plan.Name))
	if !replaces && s.workflows.Len() >= maxWorkflows {
		return spec.Errorf(spec.CodeFull, "the cluster has reached its limit of %d named workflows", maxWorkflows)
	}
	if replaces && old.Digest != op.Digest {
		for _, user := range s.schedulesOf(tenant, op.Plan.Name) {
			if _, err := op.Plan.bind(user.Start.Params); err != nil && user.Key != replaced {
				return spec.Errorf(spec.CodeConflict, "schedule %s could no longer start the workflow: %v", user.name(), err)
			}
		}
	}
	return s.checkScripts(tenant, op.Plan)
}

func (op *putWorkflow) store(s *State, by caller) Reply {
	w := &workflow{
		Key: scoped(by.tenant, op.Plan.Name), Digest: op.Digest, Plan: op.Plan, Definition: op.Definition,
		Description: op.Description, Revision: 1, UpdatedAt: s.Now, UpdatedBy: by.name,
	}
	old, replaces := s.workflows.Get(w.Key)
	if replaces && old.Digest == w.Digest {
		return Reply{Revision: uint64(old.Revision)}
	}
	s.useBundle(by.tenant, w.Plan.Bundle, enter)
	if replaces {
		w.Revision, w.LastCompletedAt = old.Revision+1, old.LastCompletedAt
		s.useBundle(by.tenant, old.Plan.Bundle, leave)
		s.workflowBytes -= old.bytes()
	}
	s.workflowBytes += w.bytes()
	s.editTenant(by.tenant)
	s.workflows.Set(w.Key, w)
	return Reply{Created: true, Revision: uint64(w.Revision)}
}

// schedulesOf lists the schedules that start a workflow.
func (s *State) schedulesOf(tenant, workflow string) []*schedule {
	var users []*schedule
	prefix := scoped(tenant, "")
	mapTree(s.schedules).Ascend(prefix, func(key string, sch *schedule) bool {
		if !strings.HasPrefix(key, prefix) {
			return false
		}
		if sch.Start != nil && sch.Start.Workflow == workflow {
			users = append(users, sch)
		}
		return true
	})
	return users
}

// DeleteWorkflow removes a named workflow that no schedule starts. Its runs go on.
type DeleteWorkflow struct {
	Name string `msgpack:"name"`
}

func (*DeleteWorkflow) kind() string { return "delete-workflow" }

func (op *DeleteWorkflow) perform(s *State, by caller) (Reply, error) {
	w, err := s.findWorkflow(by.tenant, op.Name)
	if err != nil {
		return Reply{}, err
	}
	if users := s.schedulesOf(by.tenant, op.Name); len(users) > 0 {
		return Reply{}, spec.Errorf(spec.CodeConflict, "schedule %s starts workflow %s: delete the schedule first", users[0].name(), op.Name)
	}
	s.workflows.Delete(w.Key)
	s.workflowBytes -= w.bytes()
	s.useBundle(by.tenant, w.Plan.Bundle, leave)
	return Reply{}, nil
}
