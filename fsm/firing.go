package fsm

import (
	"fmt"
	"strconv"
	"time"

	"github.com/titan/titan/spec"
)

// A schedule keeps its last historyLength firings, or its last shortHistory once
// the cluster holds crowdedHistory in all.
const (
	historyLength  = 1000
	shortHistory   = 20
	crowdedHistory = 500_000
)

// The causes of a firing.
const (
	bySchedule = "schedule"
	byTrigger  = "trigger"
	byBackfill = "backfill"
)

// Occurrence is an instant of a schedule. It carries its date, so that the state
// machine needs no zone data.
type Occurrence struct {
	Unix int64  `msgpack:"unix"`
	Date string `msgpack:"date"`
}

// NewOccurrence returns the occurrence at t, with its date in t's own zone.
func NewOccurrence(t time.Time) Occurrence {
	return Occurrence{Unix: t.Unix(), Date: t.Format(time.DateOnly)}
}

// firing is a line of a schedule's history. It is replaced, never changed.
type firing struct {
	Schedule string `msgpack:"schedule"`
	Number   uint64 `msgpack:"number"`
	ID       string `msgpack:"id"`
	// At and Through are in Unix seconds.
	At      int64            `msgpack:"at"`
	Through int64            `msgpack:"through,omitempty"`
	FiredAt int64            `msgpack:"fired_at"`
	State   spec.FiringState `msgpack:"state"`
	Run     string           `msgpack:"run,omitempty"`
	Cause   string           `msgpack:"cause"`
	Reason  string           `msgpack:"reason,omitempty"`
	Reply   string           `msgpack:"reply,omitempty"`
}

func (a *firing) less(b *firing) bool {
	if a.Schedule != b.Schedule {
		return a.Schedule < b.Schedule
	}
	return a.Number < b.Number
}

// span is a stretch of time, in Unix seconds and with both ends, in which every
// occurrence of a schedule has fired. They are what tells a backfill which to leave
// alone, so only a backfill of the gaps, or the schedule's deletion, removes any.
type span struct {
	Schedule string `msgpack:"schedule"`
	From     int64  `msgpack:"from"`
	To       int64  `msgpack:"to"`
}

func (a span) less(b span) bool {
	if a.Schedule != b.Schedule {
		return a.Schedule < b.Schedule
	}
	return a.From < b.From
}

func (s *State) hasFired(key string, at int64) bool {
	fired, ok := lastUpTo(s.spans, span{Schedule: key, From: at})
	return ok && fired.Schedule == key && fired.To >= at
}

// addSpan merges a span with all that it touches.
func (s *State) addSpan(added span) {
	for {
		other, ok := lastUpTo(s.spans, span{Schedule: added.Schedule, From: added.To + 1})
		if !ok || other.Schedule != added.Schedule || other.To < added.From-1 {
			break
		}
		s.spans.Delete(other)
		added.From, added.To = min(added.From, other.From), max(added.To, other.To)
	}
	s.spans.Set(added)
}

// Fire takes a schedule's action for its next occurrence.
type Fire struct {
	Schedule string     `msgpack:"schedule"`
	At       Occurrence `msgpack:"at"`
}

func (*Fire) kind() string { return "fire" }

func (c *Fire) apply(s *State) {
	sch, ok := s.schedules.Get(c.Schedule)
	if !ok || sch.Paused || c.At.Unix <= sch.Cursor {
		return
	}
	sch = s.editSchedule(sch)
	covered := span{Schedule: sch.Key, From: sch.Cursor + 1, To: c.At.Unix}
	sch.Cursor = c.At.Unix
	f := s.newFiring(sch, c.At.Unix, bySchedule)
	switch _, err := s.findRun(tenantOf(sch.Key), f.ID); {
	case err == nil || s.hasFired(sch.Key, f.At):
		f.State, f.Reason = spec.FiringSkipped, "it has fired before"
	case sch.Overlap == spec.OverlapSkip && !s.hasRoom(scheduleHold(sch.Key), 1):
		f.State, f.Reason = spec.FiringSkipped, "an earlier run is still going, and overlap is skip"
	default:
		if err := s.act(sch, f, c.At, "schedule "+sch.name(), 0); err != nil {
			f.State, f.Reason = spec.FiringSkipped, err.Error()
		} else {
			s.addSpan(covered)
		}
	}
	s.record(sch, f)
}

// Skip records that no occurrence of a schedule from From to Through, in Unix
// seconds, will fire.
type Skip struct {
	Schedule string `msgpack:"schedule"`
	From     int64  `msgpack:"from"`
	Through  int64  `msgpack:"through"`
	Reason   string `msgpack:"reason"`
}

func (*Skip) kind() string { return "skip" }

func (c *Skip) apply(s *State) {
	sch, ok := s.schedules.Get(c.Schedule)
	if !ok || c.From <= sch.Cursor || c.Through < c.From {
		return
	}
	sch = s.editSchedule(sch)
	sch.Cursor = c.Through
	f := s.newFiring(sch, c.From, bySchedule)
	f.State, f.Through, f.Reason = spec.FiringSkipped, c.Through, c.Reason
	s.record(sch, f)
}

func (s *State) newFiring(sch *schedule, at int64, cause string) *firing {
	return &firing{
		Schedule: sch.Key, Number: sch.Firings + 1, ID: sch.name() + "@" + strconv.FormatInt(at, 10),
		At: at, FiredAt: s.Now, Cause: cause,
	}
}

// distinguish gives an id of its own to a firing that is not an occurrence's first.
func (s *State) distinguish(f *firing) { f.ID += "." + strconv.FormatUint(s.nextSerial(), 10) }

// act takes a schedule's action, or changes nothing and says why not. parallel
// is set for a backfill.
func (s *State) act(sch *schedule, f *firing, at Occurrence, by string, parallel int) error {
	if sch.Start == nil {
		return s.post(sch, f, parallel)
	}
	r, p, err := s.prepare(tenantOf(sch.Key), *sch.Start)
	if err != nil {
		return err
	}
	r.ID, r.By, r.Schedule, r.ScheduledAt, r.ScheduledDate = f.ID, by, sch.name(), at.Unix, at.Date
	turn := hold{Key: scheduleHold(sch.Key), Turn: true}
	switch {
	case parallel > 0:
		turn.Key, turn.Limit, turn.Waiting = backfillHold(sch.Key), parallel, "earlier runs of the backfill go first"
	case sch.Overlap == spec.OverlapQueue:
		turn.Limit, turn.Waiting = 1, fmt.Sprintf("an earlier run of schedule %s goes first", sch.name())
	}
	r.Holds = []hold{turn}
	if _, err := s.admit(r, p); err != nil {
		return err
	}
	f.State, f.Run = spec.FiringFired, r.ID
	return nil
}

// record adds a firing to the history of a schedule that may be changed.
func (s *State) record(sch *schedule, f *firing) {
	sch.Firings++
	sch.Kept++
	s.firings.Set(f)
	if s.firings.Len() > crowdedHistory {
		s.trimHistory(sch, shortHistory)
	} else {
		s.trimHistory(sch, historyLength)
	}
	if s.effects != nil && f.State != spec.FiringSending {
		s.effects.Firings = append(s.effects.Firings, f.State)
	}
}

func (s *State) trimHistory(sch *schedule, length int) {
	for ; sch.Kept > length; sch.Kept-- {
		s.firings.Delete(&firing{Schedule: sch.Key, Number: sch.Firings - uint64(sch.Kept) + 1})
	}
}

// Trigger fires a schedule now, paused or not, beside its occurrences.
type Trigger struct {
	Name string `msgpack:"name"`
	// At is filled in by the leader.
	At Occurrence `msgpack:"at"`
}

func (*Trigger) kind() string { return "trigger" }

func (op *Trigger) perform(s *State, by caller) (Reply, error) {
	old, err := s.findSchedule(by.tenant, op.Name)
	if err != nil {
		return Reply{}, err
	}
	if old.Overlap == spec.OverlapSkip && !s.hasRoom(scheduleHold(old.Key), 1) {
		return Reply{}, spec.Errorf(spec.CodeConflict, "an earlier run of schedule %s is still going, and its overlap is skip", op.Name)
	}
	if err := s.checkAction(old, 1); err != nil {
		return Reply{}, err
	}
	sch := s.editSchedule(old)
	f := s.newFiring(sch, op.At.Unix, byTrigger)
	s.distinguish(f)
	s.actChecked(sch, f, op.At, by.name, 0)
	return Reply{Created: true, Firing: f.ID, Run: f.Run}, nil
}

// checkAction says why a schedule's action cannot be taken so many times now.
func (s *State) checkAction(sch *schedule, times int) error {
	if sch.Start == nil {
		return s.checkPost(sch, times)
	}
	_, p, err := s.prepare(tenantOf(sch.Key), *sch.Start)
	if err != nil {
		return err
	}
	return s.checkRoom(times * p.weight())
}

// actChecked takes and records an action that checkAction has allowed.
func (s *State) actChecked(sch *schedule, f *firing, at Occurrence, by string, parallel int) {
	if err := s.act(sch, f, at, by, parallel); err != nil {
		panic("fsm: a checked action was refused: " + err.Error())
	}
	s.record(sch, f)
}
