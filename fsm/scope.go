package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// Scope is what the token of an attempt is for.
type Scope struct {
	Tenant, Run string
	// Superseded says that the run is gone, as that of a service can be, and that
	// its id names another.
	Superseded bool
}

// Scope returns that of an attempt that has not ended.
func (s *State) Scope(fence uint64) (Scope, bool) {
	key, ok := s.running.Get(fence)
	if !ok {
		return Scope{}, false
	}
	r, own := s.RunAt(key.Run()), key.Run()
	if r.Hidden() {
		own = r.Parent.Job.Run()
	}
	named, _, taken := s.Locate(r.Tenant, r.ID)
	return Scope{Tenant: r.Tenant, Run: r.ID, Superseded: taken && named.Number != own}, true
}

// CheckOwnServices refuses an op that would add a service in the place of a live
// one of another run.
func (s *State) CheckOwnServices(tenant string, op Op) error {
	added, ok := op.(*extend)
	if !ok {
		return nil
	}
	r := s.RunByID(tenant, added.Run)
	if r == nil {
		return nil
	}
	for i := range added.Plan.Jobs {
		planned := &added.Plan.Jobs[i]
		if added.Plan.Settings[planned.Settings].Type != spec.TypeService || s.JobByID(r, planned.ID) != nil {
			continue
		}
		named, ok := s.services.Get(serviceKey(r, &record.Job{ID: planned.ID}))
		if ok && named.Owner.Run() != r.Number && s.RunAt(named.Replicas) != nil && s.RunAt(named.Replicas).Parent.Stopped == "" {
			return spec.Errorf(spec.CodeForbidden, "job %s would replace a service of another run, which a job's token cannot do: "+
				"choose another id, or have an operator stop that service", planned.ID)
		}
	}
	return nil
}

// byJobMark ends the digest of a service that a job's token added. The format has
// no field for that, and every release only compares digests.
const byJobMark = "+job"

// marked returns the op with byJobMark on the services that a job's token adds. A
// job that the run has already keeps its digest, so a repeat matches whoever sends it.
// From format 2 on, the settings of all that a job's token adds say so too.
func (op *extend) marked(s *State, request Request) *extend {
	r, err := s.FindRun(request.Tenant, op.Run)
	if err != nil {
		return op
	}
	p := *op.Plan
	p.Jobs = slices.Clone(p.Jobs)
	for i := range p.Jobs {
		planned := &p.Jobs[i]
		if p.Settings[planned.Settings].Type != spec.TypeService {
			continue
		}
		if existing := s.JobByID(r, planned.ID); existing == nil && request.ByJob || existing != nil && addedByJob(existing) {
			planned.Digest += byJobMark
		}
	}
	if request.ByJob && s.Format >= 2 {
		p.Settings = slices.Clone(p.Settings)
		for i, d := range p.Settings {
			p.Settings[i] = new(*d)
			p.Settings[i].AddedByJob = true
		}
	}
	return &extend{Run: op.Run, Plan: &p, NoCache: op.NoCache}
}

func addedByJob(j *record.Job) bool { return strings.HasSuffix(j.Details().Digest, byJobMark) }

// indexLateService lists, by the name that it will take, a service job that a job's
// token added and that has not started.
func (s *State) indexLateService(r *record.Run, j *record.Job, c change) {
	if addedByJob(j) && (j.Phase == record.Waiting || j.Phase == record.Delayed) {
		update(s.lateServices, runInGroup{group: serviceKey(r, j), run: uint64(j.Key)}, c)
	}
}

// protectServices cancels the late jobs of other runs that would replace the
// services that have just started. Their names were free when CheckOwnServices
// saw them.
func (d *Draft) protectServices() {
	s := d.state
	for len(d.services) > 0 {
		started := d.services[0]
		d.services = d.services[1:]
		var rivals []record.JobKey
		setTree(s.lateServices).Ascend(runInGroup{group: started.Key}, func(m runInGroup) bool {
			if key := record.JobKey(m.run); m.group == started.Key && key.Run() != started.Owner.Run() {
				rivals = append(rivals, key)
			}
			return m.group == started.Key
		})
		for _, key := range rivals {
			d.Abandon(key, fmt.Sprintf("it would replace the service that run %s started after it was added", started.Run))
		}
	}
}
