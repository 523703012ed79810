package fsm

import (
	"cmp"
	"strings"
)

// A cancel has no field for a reason, so the leader gives its own after leaderName
// in the place of who asked. No token's name has a colon and a blank.
const (
	leaderName   = "titan"
	leaderPrefix = leaderName + ": "
)

// Abandon cancels an open job, with its descendants, on the leader's own decision.
func (d *Draft) Abandon(key JobKey, reason string) {
	r := d.state.run(key.run())
	cancel := &Cancel{Run: r.ID, Job: d.state.job(r, key.position()).ID}
	d.Do(&clientWrite{request: Request{Tenant: r.Tenant, By: leaderPrefix + reason, Op: cancel}})
}

// canceller returns who cancelled a job and, if that was the leader, why.
func (d *detail) canceller() (name, reason string) {
	if reason, ok := strings.CutPrefix(d.CancelledBy, leaderPrefix); ok {
		return leaderName, reason
	}
	return d.CancelledBy, ""
}

// StrandedHandler is a queued on_failure job that no worker can take, in a run that
// has passed its deadline.
type StrandedHandler struct {
	Job JobKey
	// Misfit says what the workers lack.
	Misfit string
	// Served says that the run's tenant has workers, and Tagged that one of those
	// has the job's tags and capabilities, even if it is draining or unhealthy.
	Served, Tagged bool
}

// StrandedHandlers lists them, oldest run first.
func (s *State) StrandedHandlers(unhealthy func(worker string) bool) (stranded []StrandedHandler) {
	classes := map[string]StrandedHandler{}
	setTree(s.overdue).Scan(func(m member) bool {
		r := s.run(m.run)
		handler, ok := s.jobs.Get(r.Handler)
		if !ok || handler.Phase != queued {
			return true
		}
		name := class(r, handler.settings)
		found, known := classes[name]
		if !known {
			found = s.strand(requirements(r, handler), unhealthy)
			classes[name] = found
		}
		if found.Job = r.Handler; found.Misfit != "" {
			stranded = append(stranded, found)
		}
		return true
	})
	return stranded
}

// strand leaves Misfit empty if a worker can take a job with the requirements.
func (s *State) strand(needs Requirements, unhealthy func(worker string) bool) StrandedHandler {
	workers := s.workers.Values()
	found := StrandedHandler{Misfit: cmp.Or(explainMisfit(workers, needs), s.OnlyUnhealthy(needs, unhealthy))}
	for _, w := range workers {
		if w.Serves(needs.Tenant) {
			found.Served, found.Tagged = true, found.Tagged || w.Offers(needs)
		}
	}
	return found
}
