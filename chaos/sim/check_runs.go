package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

// observe reads the state after a commit of l, as a client would, and checks it.
func (w *world) observe(l *leader) {
	c := &w.history
	w.checkFormat()
	w.checkCapabilities(l)
	w.checkValue()
	w.checkRegistry()
	w.observeFirings()
	c.runs = slices.DeleteFunc(c.runs, func(r *run) bool {
		revision, state, kept := view.Of(w.log.state).RunRevision(tenantOf(r.id), r.id)
		if !kept {
			w.checkPruned(r)
			if w.count("runs pruned"); r.at.Segment != 0 {
				w.count("archived runs pruned")
			}
			return true
		}
		if revision != r.revision || state != r.state {
			w.require(revision > r.revision, "run %s changed, but its revision did not rise", r.id)
			if state != r.state {
				r.changedAt = time.Duration(w.log.state.Now)
			}
			r.revision, r.state = revision, state
			w.observeRun(l, r)
			w.checkInterventions(r)
			w.revisit(r)
		}
		return false
	})
	w.checkSharing()
	w.checkQueue(l)
	w.checkOpenAttempts()
	w.checkOpenJobs()
	w.checkFiles()
	c.secret.settled = len(c.secret.values)
	w.checkAudit()
	if c.format >= 2 {
		w.checkByteLimit()
		w.sweepStore()
		w.checkPlaces()
		w.log.previous = w.log.state.Clone()
		w.beginArchiving()
	}
}

// checkOpenJobs holds a cluster that was never in format 1 to its limit.
func (w *world) checkOpenJobs() {
	state, limit := w.log.state, w.servers.config.MaxOpenJobs
	if limit == 0 || w.servers.config.InitialFormat() < 2 {
		return
	}
	open := 0
	for _, name := range state.Tenants() {
		open += state.Tenant(name).Counts.Open()
	}
	w.require(open <= limit, "%d jobs are open, and the limit is %d", open, limit)
	w.seen["views of a fan-out that waits for room"] += state.WaitingFanOuts()
}

// checkInterventions finds every decision and retry since the upgrade on the run's record.
func (w *world) checkInterventions(r *run) {
	status, err := w.viewOf(r.id).Run(tenantOf(r.id), r.id)
	w.must(err)
	if len(status.Interventions) == format.KeptRunInterventions {
		return
	}
	var shown []string
	for _, i := range status.Interventions {
		if i.Action != record.ActionCancelled {
			shown = append(shown, i.Action+" "+i.Job)
		}
	}
	w.require(slices.Equal(shown, r.interventions), "run %s shows the interventions %q, and had %q", r.id, shown, r.interventions)
}

func (w *world) noteIntervention(r *run, action, job string) {
	if w.history.format >= 2 {
		r.interventions = append(r.interventions, action+" "+job)
	}
}

func (w *world) checkPruned(r *run) {
	keep := w.servers.keep
	if r.state == spec.RunFailed {
		keep = w.servers.keepFailed
	}
	w.require(r.state.Ended() && keep > 0, "the accepted run %s is gone", r.id)
	age := time.Duration(w.log.state.Now) - r.changedAt
	w.require(age >= keep, "run %s was pruned too young: %s after it had %s", r.id, age, r.state)
}

func (w *world) observeRun(l *leader, r *run) {
	page, err := w.viewOf(r.id).Jobs(tenantOf(r.id), view.JobFilter{Run: r.id}, view.Paging{Limit: 1000})
	w.must(err)
	before := make([]spec.JobState, len(r.jobs))
	for i, j := range r.jobs {
		before[i], j.state = j.state, ""
	}
	for i := range page.Items {
		status := &page.Items[i]
		j := r.discover(status.ID)
		if j == nil {
			w.fail("run %s has the job %s, which nobody asked for", r.id, status.ID)
		}
		j.state = status.State
		if j.definition.Type != spec.TypeService {
			w.observeAttempts(l, r, j, status.Attempts)
			w.observeHit(r, j, status)
		}
	}
	for i := range page.Items {
		status := &page.Items[i]
		if why := w.stateViolation(r, r.job(status.ID), status); why != "" {
			w.fail("%s/%s is %s (%s), but %s", r.id, status.ID, status.State, status.Reason, why)
		}
	}
	for i, j := range r.jobs {
		if j.state == "" && j.group == nil && !j.isHandler() {
			w.fail("the accepted job %s/%s is gone", r.id, j.id)
		}
		if i >= len(before) || j.state != before[i] {
			if w.trace != nil {
				w.tracef("%s/%s is %s", r.id, j.id, j.state)
			}
			w.react(r, j)
		}
	}
}

// stateViolation says why a job may not be in the state that it is in.
func (w *world) stateViolation(r *run, j *job, status *spec.JobStatus) string {
	ready, allowed := r.parentsAllow(j)
	d := j.definition
	switch {
	case r.state.Ended() && !j.state.Ended():
		return "its run has ended"
	case j.state == spec.JobCancelled && !r.stoppable:
		return "nobody cancelled it"
	case j.state == spec.JobCancelled:
		return ""
	case j.state == spec.JobWaiting:
		awaits := d.Type == spec.TypeEvent && !status.Until.IsZero() || w.awaitsArchive(j, status)
		if ready && !awaits && !fansOut(d) && r.workflow.Concurrency == nil && !w.history.schedule.queues(r) {
			return "its parents have ended"
		}
		return ""
	case !ready:
		return "a parent has not ended"
	case allowed && w.verdict(r, j) != holds:
		return w.conditionViolation(j, w.verdict(r, j), status)
	case j.state == spec.JobFailed && d.If != "" && strings.HasPrefix(status.Reason, "its condition"):
		return "its if holds"
	case allowed == (j.state == spec.JobSkipped):
		return "its parents ended otherwise than its when asks, or its if holds"
	case j.reused != nil && j.newHit:
		return w.hitViolation(r, j, status)
	case j.state == spec.JobCompleted:
		return w.completionViolation(r, j, status)
	case j.state == spec.JobFailed && len(j.attempts) > 0 && status.Approval == nil:
		last := j.attempts[len(j.attempts)-1]
		if last.fence > j.resetAt && last.outcome == spec.OutcomeFailed && j.failuresAfter(0) <= j.retries() && w.mayRetry(last) {
			return "it has retries left"
		}
	}
	return ""
}

// parentsAllow reports whether all parents have ended, and as the job's when asks.
func (r *run) parentsAllow(j *job) (ended, allowed bool) {
	succeeded, failed := true, false
	for _, id := range j.definition.DependsOn {
		parent := r.job(id)
		if !parent.state.Ended() {
			return false, false
		}
		succeeded = succeeded && parent.succeeded()
		failed = failed || parent.state == spec.JobFailed && !parent.succeeded()
	}
	if j.definition.When == spec.WhenNoneFailed {
		return true, !slices.ContainsFunc(j.definition.DependsOn, r.underFailure)
	}
	return true, j.definition.When == spec.WhenAlways || j.definition.When == spec.WhenFailure && failed || j.definition.When == "" && succeeded
}

func (w *world) completionViolation(r *run, j *job, status *spec.JobStatus) string {
	d := j.definition
	if asks := d.Type == spec.TypeGate || d.HITLMessage != "" && j.group == nil; asks && !j.approved {
		return "nobody approved it"
	}
	switch {
	case d.Type == spec.TypeGate:
	case d.Type == spec.TypeService:
		if !slices.ContainsFunc(status.Attempts, func(a spec.Attempt) bool { return w.history.executions[a.Fence] != nil }) {
			return "no replica has run"
		}
	case fansOut(d) && j.group == nil:
		w.seen["views of a completed fan-out"]++
		for _, suffix := range []string{"@0", "@1"} {
			if item := r.job(j.id + suffix); item == nil || !item.succeeded() {
				return "one of its items has not succeeded"
			}
		}
	case j.reused != nil, d.Type == spec.TypeWorkflow, d.Type == spec.TypeEvent:
	case len(j.attempts) == 0 || j.attempts[len(j.attempts)-1].outcome != spec.OutcomeCompleted:
		return "its last attempt did not complete"
	case j.result().fence <= j.changedAfter:
		return "it has not run since a revision changed it"
	case len(d.Secrets) > 0 && status.Outputs["fence"] == masked:
		// A leader that never saw the attempt's value of the secret masks all of its outputs.
	case status.Outputs["fence"] != strconv.FormatUint(j.attempts[len(j.attempts)-1].fence, 10):
		return "its outputs are not those of its last attempt"
	}
	return ""
}
