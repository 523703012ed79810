package main

import (
	"maps"
	"slices"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// answer is that to a question which the order of events between two looks may leave open.
type answer int

const (
	no answer = iota
	yes
	perhaps
)

// message is a notification that a run has shown.
type message struct {
	run      *run
	when     string
	received bool
}

// checkNotices requires each run to show one new message for each occasion that it asks for.
func (w *world) checkNotices(changes []*change) {
	l, ends := &w.language, map[string][]spec.RunState{}
	for _, c := range changes {
		name := c.workflow.Name
		if c.unseenEnd {
			ends[name] = append(ends[name], spec.RunFailed, spec.RunCancelled)
		}
		if c.ended && c.shown.State != spec.RunCancelled {
			ends[name] = append(ends[name], c.shown.State)
		}
	}
	for _, c := range changes {
		failing := l.failing[c.workflow.Name]
		if len(ends[c.workflow.Name]) > 1 {
			failing = perhaps
		}
		if l.newest(c.workflow.Name) == nil {
			failing = no
		}
		w.checkNoticesOf(c, failing)
	}
	for name, states := range ends {
		switch states = slices.Compact(states); {
		case len(states) > 1:
			l.failing[name] = perhaps
		case states[0] == spec.RunFailed:
			l.failing[name] = yes
		default:
			l.failing[name] = no
		}
	}
}

// checkNoticesOf takes whether the last run of the same stored workflow had failed.
func (w *world) checkNoticesOf(c *change, failing answer) {
	if c.workflow.Notify == nil {
		w.require(len(c.shown.Notifications) == 0, "run %s has a notification, and asks for none", c.id)
		return
	}
	asked, got := c.workflow.Notify[0].When, map[string]int{}
	for _, n := range c.shown.Notifications {
		known := w.language.messages[n.ID]
		if known == nil {
			known = &message{run: c.run, when: n.When}
			w.language.messages[n.ID] = known
			w.count("notifications of " + n.When)
			got[n.When]++
		}
		w.require(known.run == c.run && known.when == n.When, "two notifications have the id %s", n.ID)
		w.require(n.State == spec.FiringSending || n.State == spec.FiringFired && known.received, "the notification %s is %s (%s), and was received: %t", n.ID, n.State, n.Error, known.received)
	}
	if c.unseenEnd {
		c.hasFailed = perhaps
		return
	}
	want := c.occasions(got[spec.NotifyApproval])
	if c.ended {
		when := string(c.shown.State)
		recovered := failing == yes || c.hasFailed == yes || (failing == perhaps || c.hasFailed == perhaps) && got[spec.NotifyRecovered] > 0
		switch c.shown.State {
		case spec.RunCompleted:
			if c.hasFailed = no; recovered && slices.Contains(asked, spec.NotifyRecovered) {
				when = spec.NotifyRecovered
			}
		case spec.RunFailed:
			c.hasFailed = yes
		default:
		}
		want[when]++
	}
	maps.DeleteFunc(want, func(when string, _ int) bool { return !slices.Contains(asked, when) })
	w.require(maps.Equal(got, want), "run %s has the new notifications %v, and had the occasions %v", c.id, got, want)
}

// occasions counts those beside an end. A job that is cancelled may first have asked, so it
// takes how many approvals were told of.
func (c *change) occasions(approvals int) map[string]int {
	want, unsure := map[string]int{}, 0
	if c.shown.Late && !c.was.Late {
		want[spec.NotifyLate]++
	}
	for _, j := range c.run.jobs {
		switch {
		case j.shown.Approval == nil:
		case !c.moved(j):
			// One entry can retry it and, as its parent's fan-out fails fast, cancel it again.
			if j.shown.State == spec.JobCancelled && len(j.shown.Interventions) > len(c.jobs[j].Interventions) {
				unsure++
			}
		case j.shown.State == spec.JobApproval:
			want[spec.NotifyApproval]++
		case j.shown.State == spec.JobCancelled && c.jobs[j].State != spec.JobApproval:
			unsure++
		}
	}
	if more := approvals - want[spec.NotifyApproval]; more > 0 && more <= unsure {
		want[spec.NotifyApproval] = approvals
	}
	return want
}

// receiveNotice is the other system, which tells a repeat by its id.
func (w *world) receiveNotice(m record.Message) {
	known := w.language.messages[m.ID]
	w.require(known != nil && known.run.id == m.Notice.Run && known.when == m.Notice.When, "a notification arrived under the id %s, which is not that of its occasion", m.ID)
	// A run shows only its last ones, and those all come after one that it no longer shows.
	shown := known.run.shown.Notifications
	for _, earlier := range shown[:max(slices.IndexFunc(shown, func(n spec.NotificationStatus) bool { return n.ID == m.ID }), 0)] {
		w.require(w.language.messages[earlier.ID].received, "the notification %s has overtaken %s", m.ID, earlier.ID)
	}
	if known.received {
		w.count("notifications sent again")
	}
	known.received = true
}

// checkReceived runs at the end.
func (w *world) checkReceived() {
	for _, id := range slices.Sorted(maps.Keys(w.language.messages)) {
		w.require(w.language.messages[id].received, "the notification %s never arrived", id)
	}
}
