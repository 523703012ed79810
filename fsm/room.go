package fsm

import (
	"slices"

	"github.com/titan/titan/spec"
)

// demand is what a request would add to the state. It is zero for one that
// repeats an earlier request, or that its own checks will refuse.
type demand struct {
	jobs, bytes int
	// items are those of the fan-outs that it would set off in run.
	items int
	run   *run
}

// checkRoom refuses a request for which the cluster has no room. These checks are
// the leader's alone: an entry that is in the log applies without them.
func (d *Draft) checkRoom(request Request) error {
	s, wanted := d.state, d.state.demand(request.Tenant, request.Op)
	switch {
	case s.maxOpen > 0 && wanted.jobs > 0 && s.reserved > 0 && s.openJobs+s.reserved+wanted.jobs > s.maxOpen:
		return spec.Errorf(spec.CodeFull, "there is no room for %d more jobs: %s", wanted.jobs, s.describeLoad())
	case wanted.run != nil && s.lacksRoom(wanted.run, wanted.items):
		return spec.Errorf(spec.CodeFull, "run %s would fan out, and has to wait for room: %s; ask again once jobs have ended", wanted.run.ID, s.describeLoad())
	}
	return d.CheckBytes(wanted.bytes)
}

// CheckBytes refuses to let the state, less its ended runs, grow past MaxBytes.
func (d *Draft) CheckBytes(more int) error {
	if _, open := d.state.Bytes(); d.MaxBytes > 0 && more > 0 && open+more > d.MaxBytes {
		return spec.Errorf(spec.CodeFull, "open runs and named workflows take %d bytes, and %d more would pass the cluster's limit of %d (--max-state-bytes)",
			open, more, d.MaxBytes)
	}
	return nil
}

// CheckFiring is CheckBytes for the run that the schedule with a key would start.
func (d *Draft) CheckFiring(key string) error {
	sch, _ := d.state.schedules.Get(key)
	return d.CheckBytes(d.state.firingDemand(sch, 1).bytes)
}

func (s *State) demand(tenant string, op Op) demand {
	find := func(id string) *run {
		number, _ := s.runIDs.Get(scoped(tenant, id))
		return s.run(number)
	}
	switch op := op.(type) {
	case *Submit:
		if find(op.ID) == nil {
			return demand{jobs: op.Plan.weight(), bytes: runOverhead + op.Plan.bytes(nil) + textBytes(op.Params)}
		}
	case *start:
		if find(op.ID) == nil {
			return s.startDemand(tenant, op.Arguments, 1)
		}
	case *extend:
		if r := find(op.Run); r != nil && !r.State.Ended() {
			return op.demand(s, r)
		}
	case *Retry:
		if r := find(op.Run); r != nil {
			return op.demand(s, r)
		}
	case *Decide:
		if r := find(op.Run); r != nil && r.load.planned > 0 && op.fansOut(s, r) {
			return demand{run: r, items: r.load.planned}
		}
	case *Trigger:
		sch, _ := s.schedules.Get(scoped(tenant, op.Name))
		return s.firingDemand(sch, 1)
	case *backfill:
		return op.demand(s, tenant)
	case *putWorkflow:
		return op.demand(s, tenant)
	case *putSchedule:
		if op.Workflow != nil {
			return op.Workflow.demand(s, tenant)
		}
	}
	return demand{}
}

func (s *State) startDemand(tenant string, a arguments, times int) demand {
	r, p, err := s.prepare(tenant, a)
	if err != nil {
		return demand{}
	}
	return demand{jobs: times * p.weight(), bytes: times * (runOverhead + p.bytes(nil) + textBytes(r.Params) + len(r.Payload))}
}

func (s *State) firingDemand(sch *schedule, times int) demand {
	if sch == nil || sch.Start == nil {
		return demand{}
	}
	return s.startDemand(tenantOf(sch.Key), *sch.Start, times)
}

func (op *backfill) demand(s *State, tenant string) demand {
	sch, ok := s.schedules.Get(scoped(tenant, op.Name))
	due := 0
	for _, at := range op.Occurrences {
		if ok && (op.Rerun || !s.firedBefore(sch, at)) {
			due++
		}
	}
	return s.firingDemand(sch, due)
}

func (op *putWorkflow) demand(s *State, tenant string) demand {
	size := workflowBytes(op.Definition, op.Plan)
	if old, ok := s.workflows.Get(scoped(tenant, op.Plan.Name)); ok {
		size -= old.bytes()
	}
	return demand{bytes: size}
}

func (op *extend) demand(s *State, r *run) (wanted demand) {
	known := func(j *plannedJob) bool { return s.jobByID(r, j.ID) != nil }
	for i := range op.Plan.Jobs {
		if j := &op.Plan.Jobs[i]; !known(j) {
			wanted.jobs += op.Plan.Settings[j.Settings].weight()
		}
	}
	wanted.bytes = op.Plan.bytes(known)
	return wanted
}

func (op *Retry) demand(s *State, r *run) demand {
	tops, err := op.tops(s, r)
	if err != nil {
		return demand{}
	}
	wanted := demand{run: r}
	if r.State.Ended() {
		wanted.bytes = r.load.bytes
	}
	for _, j := range tops {
		// One whose parent is open, or is retried too, waits behind that parent.
		if j.plannedItems() > 0 && !slices.ContainsFunc(j.Parents, func(position int32) bool {
			parent := s.job(r, position)
			return !parent.Phase.ended() || op.Job == "" && !parent.succeeded()
		}) {
			wanted.items += j.plannedItems()
		}
	}
	return wanted
}

// fansOut reports whether a decision would let an each job go on.
func (op *Decide) fansOut(s *State, r *run) bool {
	gates, _ := op.gates(s, r)
	met := map[int32]int32{}
	for _, key := range gates {
		for _, position := range s.job(r, key.position()).children {
			child := s.job(r, position)
			met[position]++
			if child.Phase == waiting && child.plannedItems() > 0 && child.unmet == met[position] &&
				(child.settings.When == spec.WhenAlways || op.Approve == (child.settings.When == spec.WhenSuccess)) {
				return true
			}
		}
	}
	return false
}
