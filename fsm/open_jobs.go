package fsm

import (
	"github.com/titan/titan/fsm/plan"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// This file holds the limit on open jobs where it decides an entry's outcome.
//
// From format 2 on, an each job creates its items as room appears, and one place is
// kept for it from its admission until its last item exists. So it can always run one
// item at a time within the limit, however large it is and whatever fills the rest.
// In format 1 all items appear at once, and only the leader holds them back (room.go).

// taken is the part of the limit that is in use or kept.
func (s *State) taken() int {
	if s.Format < 2 {
		return s.openJobs
	}
	return s.openJobs + s.keptPlaces
}

// places returns how many a job needs to be admitted.
func (s *State) places(d *plan.Settings) int {
	if s.Format >= 2 && d.Each != nil {
		return max(d.Weight(), 2)
	}
	return d.Weight()
}

func (s *State) planPlaces(p *plan.Plan) (n int) {
	for i := range p.Jobs {
		n += s.places(p.Settings[p.Jobs[i].Settings])
	}
	return n
}

func (s *State) checkRoom(jobs int) error {
	if s.maxOpen > 0 && s.taken()+jobs > s.maxOpen {
		return spec.Errorf(spec.CodeFull, "the cluster has %d jobs that have not ended, and %d more would pass its limit of %d (--max-open-jobs)",
			s.taken(), jobs, s.maxOpen)
	}
	return nil
}

// checkRetryRoom is checkRoom for a retry that resets jobs, of which those below lose
// their items.
func (s *State) checkRetryRoom(jobs, below []*record.Job) error {
	more := 0
	for _, j := range jobs {
		if j.Phase.Ended() {
			more++
		}
		if s.Format >= 2 && j.Phase != record.Waiting && j.OwesItems() {
			more++
		}
	}
	if s.Format < 2 {
		return s.checkRoom(more)
	}
	for _, j := range below {
		if j.IsItem() {
			more--
		} else if j.FannedOut() && !j.OwesItems() {
			more++
		}
	}
	return s.checkRoom(more)
}

// indexFanOut enters a job in, or takes it out of, the kept places and the line for room.
func (s *State) indexFanOut(r *record.Run, j *record.Job, c change) {
	pending := int(j.Details().Pending)
	r.Load.Pending += int(c) * pending
	if j.Phase != record.Waiting || !j.OwesItems() {
		return
	}
	s.keptPlaces += int(c)
	if pending > 0 {
		update(s.waitingFanOuts, j.Key, c)
	}
}

// feedFanOuts gives the free room to the each jobs that wait for it, oldest run first,
// and then its kept place to each that has no open item. It reports whether it
// created any.
func (s *State) feedFanOuts() (fed bool) {
	feed := func(key record.JobKey, n int) {
		s.addItems(s.editRun(key.Run()), s.editJob(key), n)
		fed = true
	}
	for key, ok := s.waitingFanOuts.Min(); ok; key, ok = s.waitingFanOuts.Min() {
		j, _ := s.jobs.Get(key)
		pending, free := int(j.Details().Pending), s.maxOpen-s.taken()
		// The last item takes the kept place.
		if s.maxOpen > 0 && pending > free+1 {
			if free > 0 {
				feed(key, free)
			}
			break
		}
		feed(key, pending)
	}
	for _, key := range s.itemless {
		if j, ok := s.jobs.Get(key); ok && j.Phase == record.Waiting && j.Unmet == 0 && j.Details().Pending > 0 {
			feed(key, 1)
		}
	}
	s.itemless = s.itemless[:0]
	return fed
}

// WaitingFanOuts counts the each jobs that have had no room for some of their items.
func (s *State) WaitingFanOuts() int { return s.waitingFanOuts.Len() }
