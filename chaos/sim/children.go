package main

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

const (
	masked = "***"
	// secretOutput is where a careless command puts its secret.
	secretOutput = "password"
)

// output returns one of the form JOB.KEY as it was last shown.
func (r *run) output(name string) (value string, written bool) {
	if id, key, _ := strings.Cut(name, "."); r.job(id) != nil {
		outputs := r.job(id).shown.Outputs
		// A leader that does not know an attempt's secrets masks this key too.
		if value, written = outputs[key]; !written && key == secretOutput {
			value, written = outputs[masked]
		}
	}
	return value, written
}

func (w *world) storeWorkflow(workflow *spec.Workflow) {
	_, err := workflow.Validate()
	w.must(err)
	op, err := fsm.NewPutWorkflow(workflow, "")
	w.must(err)
	format, name := formatOf(workflow), workflow.Name
	effect := func(reply fsm.Reply, code spec.Code) {
		l := &w.language
		switch {
		case format > w.history.format:
			w.soon(func() { w.storeWorkflow(workflow) })
		case code != spec.CodeFull:
			if reply.Created {
				l.revisions[name] = append(l.revisions[name], workflow)
				w.retryRunsOf(name)
			}
			w.require(code == "" && int(reply.Revision) == len(l.revisions[name]), "workflow %s was stored with the answer %+v %s", name, reply, code)
		}
	}
	w.begin(&call{request: fsm.Request{Tenant: tenant, Op: op}, action: "workflow.apply", target: name, format: format, effect: effect})
}

func (w *world) storeRevision() {
	switch names := w.language.stored(leaf, middle); {
	case len(names) > 1 && w.chance(2):
		w.applyRevisions(names)
	case len(names) > 0:
		w.storeWorkflow(w.drawRevision(w.language.newest(pick(w, names...))))
	}
}

// applyRevisions stores one of each workflow, or none.
func (w *world) applyRevisions(names []string) {
	l, op := &w.language, &fsm.Apply{}
	var workflows []*spec.Workflow
	for i, name := range names {
		workflows = append(workflows, w.drawRevision(l.newest(name)))
		w.must(op.AddWorkflow(workflows[i], ""))
	}
	w.begin(&call{request: fsm.Request{Tenant: tenant, Op: op}, format: 2, effect: func(reply fsm.Reply, code spec.Code) {
		if w.history.format < 2 || code == spec.CodeFull {
			return
		}
		w.count("workflows applied together")
		for i, name := range names {
			l.revisions[name] = append(l.revisions[name], workflows[i])
			w.retryRunsOf(name)
			stored := len(reply.Changes) == len(names) && reply.Changes[i].Revision == len(l.revisions[name])
			w.require(stored, "an apply of %v was answered with %+v %s", names, reply, code)
		}
	}})
}

// retryRunsOf has users come back to some runs of a workflow that they have just mended.
func (w *world) retryRunsOf(name string) {
	for _, r := range w.history.runs {
		if r.workflow.Name == name && w.chance(2) {
			w.soon(func() { w.retry(r.id, "") })
		}
	}
}

func (w *world) startStored() {
	names := w.language.stored(leaf, middle, middle, loop, loop, echo, echo)
	if len(names) == 0 {
		return
	}
	start := spec.Start{ID: "n" + strconv.FormatUint(w.nextSerial(), 10), Workflow: pick(w, names...), Params: pick(w, nil, map[string]string{modeParam: "b"})}
	op, err := fsm.NewStart(start)
	w.must(err)
	by := w.person()
	effect := func(reply fsm.Reply, code spec.Code) {
		if code == spec.CodeFull {
			return
		}
		w.require(code == "" && reply.Created, "the new run %s was answered with %+v %s", start.ID, reply, code)
		r := w.history.addRun(start.ID, w.language.newest(start.Workflow))
		r.by = by
		maps.Copy(r.params, start.Params)
		if w.chance(4) {
			w.soon(func() { w.cancel(r.id, "") })
		}
	}
	w.begin(&call{request: fsm.Request{Tenant: tenant, By: by, Op: op}, action: "run.start", target: start.ID, effect: effect})
}

// adoptChild is for a new run that names a job as its parent.
func (w *world) adoptChild(state *fsm.State, r *run, parent string) {
	id, name, _ := strings.Cut(parent, "/")
	above := w.history.run(id)
	w.require(above != nil && above.job(name) != nil, "run %s has the parent %s, which does not exist", r.id, parent)
	j := above.job(name)
	d := j.definition
	switch w.count("child runs"); {
	case d.Workflow != r.workflow.Name || j.shown.ChildRun != r.id:
		w.fail("run %s is not the one that its parent %s starts", r.id, parent)
	case j.child != nil && j.retry == nil:
		w.fail("%s has started a second run, %s, and nobody retried it", parent, r.id)
	case j.mustResume && isKept(state, j.child) && !j.child.completedWithASecret():
		w.fail("%s has started %s, where it should have retried %s", parent, r.id, j.child.id)
	case above.depth >= maxDepth:
		w.fail("run %s is nested too deep", r.id)
	}
	j.child, j.retry, j.mustResume = r, nil, false
	r.parent, r.parentJob, r.depth, r.by = above, j, above.depth+1, above.by
	r.stoppable = r.stoppable || above.stoppable || d.Timeout != nil || d.FailFast
	for name, value := range above.params {
		if _, declared := r.params[name]; declared {
			r.params[name] = value
		}
	}
	maps.Copy(r.params, d.Params)
	if d.Matrix != nil {
		r.params[d.Matrix[0].Name], r.params[d.Matrix[1].Name] = matrixValues[j.index()][0], matrixValues[j.index()][1]
	}
	// What is shown is no secret, so a masked output cannot pass for it.
	if source, reads := d.Inputs[givenParam]; reads {
		r.params[givenParam], _ = above.output(source)
	}
}

// completedWithASecret reports whether a run could only fail the job that resumed it.
func (r *run) completedWithASecret() bool {
	value, _ := r.output(r.workflow.Outputs["made"])
	return r.shown.State == spec.RunCompleted && value == masked
}

func isKept(state *fsm.State, r *run) bool {
	_, _, kept := state.Locate(tenant, r.id)
	return kept
}

// awaitsArchive reports whether a job may wait for its child to come back. If a user brings
// that back first, the job still waits for the archiver's next look.
func (w *world) awaitsArchive(j *job, status *spec.JobStatus) bool {
	if j.child == nil {
		return false
	}
	return w.log.state.RunByID(tenant, j.child.id) == nil || j.child.wasArchived && strings.HasSuffix(status.Reason, "from the archive")
}

// resumeChild is for a run that shows a retry which no user asked of it.
func (w *world) resumeChild(r *run) {
	j := r.parentJob
	w.require(j != nil && j.child == r && j.retry != nil, "run %s was retried, and nobody retried it or its parent", r.id)
	if w.count("retries passed down"); r.at.Segment != 0 {
		w.count("retries passed down to an archived run")
	}
	w.noteRetry(r, &fsm.Retry{Latest: j.retry.Latest, Force: j.retry.Force})
	j.retry, j.mustResume = nil, false
}

// noteCancelled passes a cancel down to the run that a job waits for.
func (w *world) noteCancelled(j *job) {
	if j.cancelled = true; j.child == nil {
		return
	}
	if j.child.stoppable = true; j.shown.State == spec.JobRunning {
		w.count("cancels passed down")
		for _, below := range j.child.jobs {
			w.noteCancelled(below)
		}
	}
}

// childViolation says how a job of type workflow disagrees with its run.
func (w *world) childViolation(c *change, j *job) string {
	var child spec.RunStatus
	if j.child != nil && j.child.id == j.shown.ChildRun {
		child = j.child.shown
	}
	if !c.moved(j) || j.shown.State == spec.JobWaiting || j.shown.State == spec.JobDelayed {
		return ""
	}
	unresumed := j.mustResume && child.Revision == j.childRevision
	j.mustResume = false
	switch j.shown.State {
	case spec.JobRunning:
		if child.State != spec.RunRunning {
			return "its run is " + strconv.Quote(string(child.State))
		}
	case spec.JobCompleted:
		if w.count("workflow jobs completed"); child.State != spec.RunCompleted {
			return "its run is " + strconv.Quote(string(child.State))
		}
		want := map[string]string{}
		if value, written := j.child.output(j.child.workflow.Outputs["made"]); written {
			want["made"] = value
		}
		if !maps.Equal(j.shown.Outputs, want) || want["made"] == masked {
			return "its outputs are not those that its run may pass on"
		}
	case spec.JobCancelled:
		if c.jobs[j].State == spec.JobRunning && child.State == spec.RunRunning {
			return "its run goes on"
		}
		for r := c.run; r != nil && child.State == spec.RunCancelled; r = r.parent {
			r.stoppable = true
		}
	case spec.JobFailed:
		if (child.State != spec.RunFailed || unresumed) && !w.mayFailAlone(c.run, j, child) {
			return "its run has not failed, and nothing else would fail it"
		}
	default:
	}
	return ""
}

// mayFailAlone reports whether a job of type workflow has a reason to fail other than its run's failure.
func (w *world) mayFailAlone(r *run, j *job, child spec.RunStatus) bool {
	d, says := j.definition, func(text string) bool { return strings.Contains(j.shown.Reason, text) }
	switch {
	case says("its condition"):
		return d.If != "" // the checks after the commit judge it
	case says("timed out"):
		return d.Timeout != nil && child.State.Ended()
	case says("deep at most"):
		w.count("runs that could nest no deeper")
		return r.depth == maxDepth
	case says("holds a secret"):
		w.count("secrets kept from another run")
		given, _ := r.output(d.Inputs[givenParam])
		return child.Outputs["made"] == masked || given == masked
	case says("has no output"):
		source, _, _ := strings.Cut(d.Inputs[givenParam], ".")
		return source != "" && r.job(source).shown.State != spec.JobCompleted
	case says("--force"):
		return j.retry != nil && !j.retry.Force
	case says("is a service in only one"):
		return j.retry != nil && j.retry.Latest
	case says("max-open-jobs"):
		return w.servers.config.MaxOpenJobs > 0
	}
	return w.metByteLimit(j.shown.Reason)
}

// revise gives a run its workflow's newest revision, and returns the jobs that this adds or changes.
func (w *world) revise(r *run) (changed []*job) {
	newest := w.language.newest(r.workflow.Name)
	if newest == nil || newest == r.workflow {
		return nil
	}
	w.count("retries with a newer revision")
	r.workflow = newest
	r.jobs = slices.DeleteFunc(r.jobs, func(j *job) bool {
		i := slices.IndexFunc(newest.Jobs, func(d spec.Job) bool { return d.ID == j.definition.ID })
		if i < 0 {
			j.resetAt = w.history.lastFence
			return !j.isHandler()
		}
		if !reflect.DeepEqual(*j.definition, newest.Jobs[i]) {
			changed, j.changedAfter = append(changed, j), w.history.lastFence
		}
		j.definition = &newest.Jobs[i]
		return false
	})
	for i := range newest.Jobs {
		if d := &newest.Jobs[i]; r.job(d.ID) == nil {
			r.jobs = append(r.jobs, &job{id: d.ID, definition: d})
		}
	}
	return changed
}

// checkLaunch holds a new attempt to its run's params, its matrix and its newest definition.
func (w *world) checkLaunch(a *attempt) {
	launch, _ := w.log.state.Launch(a.fence)
	d := a.job.definition
	w.require(slices.Equal(launch.Argv, d.Command.Argv), "fence %d runs %q, and its job has the command %q", a.fence, launch.Argv, d.Command.Argv)
	want := maps.Clone(a.run.params)
	for i, variable := range d.Matrix {
		want[variable.Name] = matrixValues[a.job.index()][i]
	}
	for name, value := range want {
		w.require(slices.Contains(launch.Env, name+"="+value), "fence %d does not get all of the variables %v", a.fence, want)
	}
}
