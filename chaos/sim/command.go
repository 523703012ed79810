package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// command is the simulator's own record of one command on a worker.
type command struct {
	*execution.Spec
	process *process
	slot    int
	// began says that it got past preparing its workspace.
	began   bool
	stopped bool
	over    bool
	// storing says that it has gone on to its artifacts, and stored that it reported them.
	storing, stored bool
	// logged says that its log has been in the backlog.
	logged bool
	// outcome is what it reported. It has none if it died with its worker.
	outcome spec.Outcome
}

// Start implements session.Host. Chance decides what the command does.
func (p *process) Start(a *execution.Spec, slot int) {
	w := p.w
	if w.trace != nil {
		w.tracef("%s starts %s/%s, attempt %d, fence %d", p.name, a.Run, a.Job, a.Attempt, a.Fence)
	}
	e := &command{Spec: a, process: p, slot: slot, began: !w.chance(8)}
	w.checkStart(e)
	w.history.executions[a.Fence] = e
	p.running = append(p.running, e)
	w.seen["commands"]++
	if a.Dir == capabilityDir {
		w.seen["commands that need a capability"]++
	} else if p.capabilities == nil && w.history.format > 1 {
		w.seen["commands of old workers in format 2"]++
	}
	if e.began {
		e.run()
		return
	}
	w.after(w.upTo(100*ms), func() {
		if e.began = !e.stopped && !e.over; e.began {
			e.run()
		}
	})
}

func (e *command) run() {
	p, w := e.process, e.process.w
	e.print(1, 0)
	fails := !w.faults.healed && w.chance(5)
	switch {
	case e.Timeout > 0 && w.chance(3):
		// It hangs.
	case fails:
		w.after(w.spread(600*ms), func() { e.end(spec.OutcomeFailed) })
	case e.Port == 0:
		w.after(w.spread(600*ms), func() { e.end(spec.OutcomeCompleted) })
	default:
		w.after(w.spread(300*ms), func() {
			if !e.over {
				w.count("replicas that became ready")
				p.session.Ready(e.Fence)
				p.flush()
			}
		})
		if !w.faults.healed && w.chance(3) {
			w.after(w.upTo(faultPeriod), func() { e.end(spec.OutcomeFailed) })
		}
	}
}

// Stop implements session.Host. The command may still end by itself first.
func (p *process) Stop(fence uint64) {
	e := p.w.history.executions[fence]
	p.w.require(!e.stopped && !e.over, "%s stopped fence %d, which is not running", p.name, fence)
	e.stopped = true
	p.w.after(p.w.spread(300*ms), func() { e.end(spec.OutcomeCancelled) })
}

func (e *command) end(outcome spec.Outcome) {
	switch {
	case e.over || e.storing:
	case e.began && len(e.Artifacts) > 0:
		e.store(outcome)
	default:
		e.report(outcome, nil)
	}
}

func (e *command) report(outcome spec.Outcome, stored *execution.Artifacts) {
	p, w := e.process, e.process.w
	if w.trace != nil {
		w.tracef("%s ends fence %d: %s", p.name, e.Fence, outcome)
	}
	e.over, e.outcome, e.stored = true, outcome, stored != nil
	p.running = slices.DeleteFunc(p.running, func(other *command) bool { return other == e })
	result := wire.Result{Fence: e.Fence, Outcome: outcome, Unstarted: !e.began, Artifacts: stored}
	if e.began {
		e.print(2, 2)
		result.Printed = new(int64(2))
	}
	if outcome == spec.OutcomeCompleted {
		list := `["a","b"]`
		if limit := w.servers.config.MaxOpenJobs; limit > 0 {
			// A fan-out over this is larger than the limit by itself.
			list = "[" + strings.Repeat(`"a",`, limit) + `"b"]`
		}
		result.Outputs = []string{"fence=" + strconv.FormatUint(e.Fence, 10), "list=" + list}
	}
	p.session.Ended(result, w.time())
	p.flush()
}
