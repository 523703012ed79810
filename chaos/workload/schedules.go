package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

// perSecond returns the schedules of a run. Each starts a workflow of its name.
func perSecond() []spec.Schedule {
	return []spec.Schedule{
		{Name: "steady", Cron: "* * * * * *", Missed: spec.MissedAll},
		{Name: "jittery", Cron: "@every 1s", Missed: spec.MissedOnce, Jitter: spec.Duration(400 * time.Millisecond)},
	}
}

func tick() step { return step{Job: history.Job{ID: "tick"}} }

func (w *Workload) apply(s spec.Schedule) op {
	s.Action.Start = &spec.StartAction{Workflow: s.Name}
	in := spec.ScheduleRequest{Schedule: s, Workflow: w.workflow(s.Name, []step{tick()})}
	return op{call: history.Call{Kind: history.Apply, Key: s.Name}, request: w.write(http.MethodPut, "/v1/schedules/"+s.Name, in, nil)}
}

// schedules creates the schedules and keeps applying one of them again. It reads
// their histories as it goes, to catch a record that changes, and because Titan
// keeps only the latest firings.
func (w *Workload) schedules(ctx, pace context.Context, r *rand.Rand) {
	for _, s := range perSecond() {
		w.Recorder.Record(func(h *history.History) { h.Schedules[s.Name] = &history.Schedule{} })
		w.retry(ctx, w.apply(s))
	}
	for pause(pace, r, 2*time.Second) {
		w.try(ctx, w.apply(perSecond()[1]))
		if r.IntN(3) == 0 {
			_, _ = w.readFirings(pace, pick(r, perSecond()...).Name) // the next read makes up for it
		}
	}
}

// readFirings adds a schedule's history to the evidence, and returns the latest
// instant in it.
func (w *Workload) readFirings(ctx context.Context, name string) (latest time.Time, err error) {
	var page spec.Page[spec.Firing]
	if err := w.Lab.Ask(ctx, lab.Request{Path: "/v1/schedules/" + name + "/firings?limit=1000", Out: &page}); err != nil {
		return latest, err
	}
	w.Recorder.Record(func(h *history.History) {
		s, shown := h.Schedules[name], map[int64]bool{}
		for _, f := range page.Items {
			f.ScheduledAt, f.FiredAt, f.Through = f.ScheduledAt.UTC(), f.FiredAt.UTC(), f.Through.UTC()
			f.RunState = "" // it is the run's, and changes while the record does not
			if shown[f.ScheduledAt.Unix()] && !slices.Contains(s.Doubled, f.ScheduledAt) {
				s.Doubled = append(s.Doubled, f.ScheduledAt)
			}
			shown[f.ScheduledAt.Unix()] = true
			if !slices.Contains(s.Firings, f) {
				s.Firings = append(s.Firings, f)
			}
			if s.From.IsZero() || f.ScheduledAt.Before(s.From) {
				s.From = f.ScheduledAt
			}
			if f.ScheduledAt.After(latest) {
				latest = f.ScheduledAt
			}
		}
	})
	return latest, nil
}

// SettleSchedules waits until each schedule has reached the present, and pauses it.
func (w *Workload) SettleSchedules(ctx context.Context) error {
	now := w.Lab.Now().Truncate(time.Second)
	for _, s := range perSecond() {
		w.Recorder.Record(func(h *history.History) { h.Schedules[s.Name].Through = now })
		caughtUp := func() error {
			latest, err := w.readFirings(ctx, s.Name)
			if err == nil && latest.Before(now) {
				err = fmt.Errorf("%s has reached %s and not %s", s.Name, latest, now)
			}
			return err
		}
		if err := lab.Await(ctx, caughtUp); err != nil {
			return err
		}
		w.retry(ctx, w.pauseSchedule(s.Name))
		if err := lab.Await(ctx, caughtUp); err != nil {
			return err
		}
	}
	return w.settleActions(ctx, now)
}

func (w *Workload) pauseSchedule(name string) op {
	return op{
		call:    history.Call{Kind: history.Pause, Key: name},
		request: w.write(http.MethodPost, "/v1/schedules/"+name+"/pause", nil, nil),
	}
}
