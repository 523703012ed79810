package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/plan"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// eachPlan has the compiler get a submitted workflow wrong. Only the cluster's format can refuse it then.
func eachPlan(change func(*plan.Plan)) tamper {
	upgraded := false
	broken := swapOp(func(op *fsm.Submit) fsm.Op {
		if upgraded {
			change(op.Plan)
		}
		return op
	})
	broken.applied = func(_, after *fsm.State) *fsm.State {
		upgraded = after.Format > 1
		return after
	}
	return broken
}

func eachSettings(change func(*plan.Settings)) tamper {
	return eachPlan(func(p *plan.Plan) {
		for _, d := range p.Settings {
			change(d)
		}
	})
}

// eachStored changes the stored workflows behind the log's back.
func eachStored(change func(*plan.Plan)) tamper {
	return tamper{applied: func(_, after *fsm.State) *fsm.State {
		for _, w := range after.ScanWorkflows("", "") {
			change(w.Plan)
		}
		return after
	}}
}

func TestRareWaysToResumeAChild(t *testing.T) {
	t.Parallel()
	for seed, how := range map[uint64]string{
		39735: "retried by itself, it completes with a secret",
		65495: "a user brings it back from the archive first",
		96424: "its gate asks, and is cancelled in the same entry",
	} {
		if _, err := simulate(options{seed: seed, size: 1}); err != nil {
			t.Errorf("%s: %v", how, err)
		}
	}
}

// These are too rare to be sure of in a few hundred seeds of all kinds.
func TestSeedsReachTheRareCasesOfTheLanguage(t *testing.T) {
	t.Parallel()
	missing := []string{"retries passed down to an archived run", "secrets kept from another run", "occurrences that joined a skipped day"}
	for seed := uint64(1); seed <= 1000 && len(missing) > 0; seed++ {
		seen, err := simulate(options{seed: seed, size: 1, allLanguage: true})
		if err != nil {
			t.Fatalf("%v\nreplay: go run ./chaos/sim -seed %d -language", err, seed)
		}
		missing = slices.DeleteFunc(missing, func(what string) bool { return seen[what] > 0 })
	}
	if len(missing) > 0 {
		t.Errorf("no seed had %q", missing)
	}
}

func TestEachFaultOfTheLanguageIsCaught(t *testing.T) {
	t.Parallel()
	condition := func(text string) tamper {
		return eachSettings(func(d *plan.Settings) {
			if d.Condition != nil {
				d.Condition.Text = text
			}
		})
	}
	lenient := eachSettings(func(d *plan.Settings) {
		if d.Condition != nil {
			d.Condition.Text = strings.Replace(d.Condition.Text, ".fence)", `.fence ?? "1")`, 1)
		}
	})
	for want, broken := range map[string]tamper{
		"its if is false":                   condition("true"),
		"or its if holds":                   condition("false"),
		"its if cannot be evaluated":        lenient,
		"does not show its if":              lenient,
		"otherwise than its when asks":      eachSettings(func(d *plan.Settings) { d.NoneFailed = false }),
		"retry_on does not list its last":   eachSettings(func(d *plan.Settings) { d.RetryOn = nil }),
		"waits for a key that no running":   eachSettings(func(d *plan.Settings) { d.KeyBy = nil }),
		"waits for a key that no other run": eachPlan(func(p *plan.Plan) { p.KeyBy = nil }),
		"without its on_cancel":             eachPlan(func(p *plan.Plan) { p.OnCancel = nil }),
		"is late after":                     eachPlan(func(p *plan.Plan) { p.Expect /= 2 }),
		"is not late after":                 eachPlan(func(p *plan.Plan) { p.Expect *= 2 }),
		"go at once":                        eachSettings(func(d *plan.Settings) { d.MaxParallel = 0 }),
		"max_parallel has room":             eachSettings(func(d *plan.Settings) { d.MaxParallel = min(d.MaxParallel, 1) }),
		"in spite of fail_fast":             eachSettings(func(d *plan.Settings) { d.FailFast = false }),
		"against its approvers":             eachSettings(func(d *plan.Settings) { d.Approvers, d.NoSelfApproval = nil, false }),
		"the wrong values of its matrix": eachSettings(func(d *plan.Settings) {
			if d.Each != nil && d.Each.Matrix {
				d.Each.Items[0] = d.Each.Items[1]
			}
		}),
		"and should have":                   eachSettings(func(d *plan.Settings) { d.Params = nil }),
		"not the one that its parent":       eachSettings(func(d *plan.Settings) { d.Workflow = strings.Replace(d.Workflow, middle, leaf, 1) }),
		"that its run may pass on":          eachStored(func(p *plan.Plan) { p.Outputs = nil }),
		"and had the occasions":             eachPlan(func(p *plan.Plan) { p.Notify = nil }),
		"which is not that of its occasion": {action: func(m *record.Message) { m.ID += ".2" }},
		"and not with": swapOp(func(op *fsm.SendEvent) fsm.Op {
			return &fsm.SendEvent{Name: op.Name, Key: op.Key, ID: op.Data, Data: op.Data}
		}),
		"no event that it waits for has": swapOp(func(op *fsm.SendEvent) fsm.Op { return &fsm.SendEvent{Name: op.Name, Key: op.Key, ID: op.ID} }),
		"its event has come": eachSettings(func(d *plan.Settings) {
			if d.Event != nil {
				d.Event.Name = "other"
			}
		}),
		"is the cause of no further one": afterEntries(func(s *fsm.State, d *fsm.Draft) {
			if _, err := s.FindWorkflow(tenant, heard); err == nil {
				_, _ = d.Write(fsm.Request{Tenant: tenant, Op: &fsm.SendEvent{Name: bell, ID: "unsent"}})
				d.TakeDecisions()
			}
		}),
		"has started no run of": eachStored(func(p *plan.Plan) {
			if p.Name == heard {
				p.Triggers[1].Params = []string{"UNKNOWN=1"}
			}
		}),
		"the accepted job": swapOp(func(op *fsm.Retry) fsm.Op {
			if op.Latest && strings.HasPrefix(op.Run, "n") {
				return &fsm.Retry{Run: op.Run, Force: op.Force}
			}
			return op
		}),
		"and users were told": swapOp(func(op *fsm.PutGrant) fsm.Op {
			return &fsm.PutGrant{Group: op.Group, Tenant: op.Tenant, Role: spec.RoleAdmin}
		}),
	} {
		caught := false
		for seed := uint64(1); seed <= 500 && !caught; seed++ {
			if seed%sharingEvery == 0 {
				continue // these take longer
			}
			_, err := simulate(options{seed: seed, size: 1, allLanguage: true, tamper: broken})
			caught = err != nil && strings.Contains(err.Error(), want)
		}
		if !caught {
			t.Errorf("no seed failed with %q", want)
		}
	}
}
