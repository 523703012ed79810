package placement

import "github.com/titan/titan/wire"

// Standby lets a worker in a flood of brief jobs take attempts beyond its slots, so
// that it need not wait for a commit between two. They stand by on the worker until
// a slot is free.
//
// It is a policy on top of a Pass, and no other file of the package knows of it.
// The zero Standby is ready for use.
type Standby struct {
	// extra holds the number of further slots, for the workers that want any.
	extra map[*Worker]int64
}

// Set records how many attempts a worker asks for beyond its slots. Zero forgets it.
func (s *Standby) Set(w *Worker, asked int) {
	if asked <= 0 {
		delete(s.extra, w)
		return
	}
	if s.extra == nil {
		s.extra = map[*Worker]int64{}
	}
	s.extra[w] = min(int64(asked), wire.StandbyPerSlot*w.Capacity.amount(Slots))
}

// StandbyPass is a Pass that goes on once the slots are taken.
type StandbyPass struct {
	Pass
	// overflow is nil unless a worker asks for more.
	overflow *overflow
}

// overflow is the room beyond the workers' slots, in one pass.
type overflow struct {
	extra map[*Worker]int64
	// reserved holds the workers whose next free slot is for a job that cannot stand by.
	reserved map[*Worker]bool
	index    index
}

// Extend adds the policy to a pass that has just begun.
func (s *Standby) Extend(pass Pass) StandbyPass {
	if len(s.extra) == 0 {
		return StandbyPass{Pass: pass}
	}
	o := &overflow{extra: s.extra}
	o.index = newIndex(pass.fleet.workers, o.hasRoom)
	return StandbyPass{Pass: pass, overflow: o}
}

// hasRoom counts slots alone, since a job that needs more never stands by.
func (o *overflow) hasRoom(w *Worker, _ Resources) bool {
	extra := o.extra[w]
	return extra > 0 && w.used.amount(Slots) < w.Capacity.amount(Slots)+extra && !o.reserved[w]
}

// Full reports whether only replicas can still be placed.
func (p *StandbyPass) Full() bool {
	return p.Pass.Full() && (p.overflow == nil || p.overflow.index.full())
}

// Choose is that of the Pass, but has a job stand by where it would have had to
// stay in the queue, or to do without its preferred worker.
func (p *StandbyPass) Choose(job *Job) *Worker {
	o := p.overflow
	if o == nil || job.Replica.Service != 0 {
		return p.Pass.Choose(job)
	}
	// A loss would fail a fragile job before it ran, and a worker holds back only
	// for want of a slot, so any other resource would be overcommitted.
	mayStandBy := !job.Fragile && len(job.Resources) == len(OneSlot)
	if w := job.Preferred; mayStandBy && w != nil && w.eligible(job) && o.hasRoom(w, job.Resources) {
		return w
	}
	if w := p.Pass.Choose(job); w != nil {
		return w
	}
	if mayStandBy {
		return o.index.best(job)
	}
	// It would never get a slot if the jobs behind it stood by for them.
	for w := o.index.best(job); w != nil; w = o.index.best(job) {
		if o.reserved == nil {
			o.reserved = map[*Worker]bool{}
		}
		o.reserved[w] = true
	}
	return nil
}
