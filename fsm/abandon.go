package fsm

import "strings"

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
	d.Do(&clientWrite{Request{Tenant: r.Tenant, By: leaderPrefix + reason, Op: cancel}})
}

// canceller returns who cancelled a job and, if that was the leader, why.
func (d *detail) canceller() (name, reason string) {
	if reason, ok := strings.CutPrefix(d.CancelledBy, leaderPrefix); ok {
		return leaderName, reason
	}
	return d.CancelledBy, ""
}

// StrandedHandler is a queued on_failure job that no worker fits, in a run that
// has passed its deadline.
type StrandedHandler struct {
	Job JobKey
	// Misfit says what the workers lack.
	Misfit string
}

// StrandedHandlers lists them, oldest run first.
func (s *State) StrandedHandlers() (stranded []StrandedHandler) {
	v := s.viewer()
	setTree(s.overdue).Scan(func(m member) bool {
		r := s.run(m.run)
		if handler, ok := s.jobs.Get(r.Handler); ok && handler.Phase == queued && v.misfit(r, handler) != "" {
			stranded = append(stranded, StrandedHandler{Job: r.Handler, Misfit: v.misfit(r, handler)})
		}
		return true
	})
	return stranded
}
