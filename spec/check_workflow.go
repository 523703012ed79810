package spec

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// onFailureID is the id of an on_failure job that has none of its own.
const onFailureID = "on_failure"

const maxListedSecrets = 1000

// Validate checks a workflow and returns its warnings, or an *Error that lists
// every fault. It also brings the workflow into normal form: types and
// requirements in lower case, and no "general" or repeated parent. It does not
// apply the defaults.
func (w *Workflow) Validate() ([]Problem, error) {
	return w.validate(&report{kind: "workflow"}, false)
}

// ValidateFragment is Validate for jobs that are to join a run. Their parents
// and inputs may name jobs that the workflow does not hold.
func (w *Workflow) ValidateFragment() ([]Problem, error) {
	return w.validate(&report{kind: "workflow"}, true)
}

func (w *Workflow) validate(r *report, fragment bool) ([]Problem, error) {
	if w == nil {
		return nil, Errorf(CodeInvalid, "there is no workflow")
	}
	if n := w.countJobs(); n > MaxRunJobs {
		return nil, tooManyJobs(n)
	}
	w.normalize()
	w.checkTop(r, fragment)
	for i := range w.Jobs {
		r.atJob(i, w.Jobs[i].ID)
		w.checkJob(r, &w.Jobs[i])
	}
	g := newGraph(r, w.Jobs, fragment)
	if g.edges > MaxRunEdges {
		return nil, Errorf(CodeTooLarge, "the workflow has %d edges, and the limit for a run is %d: let one job stand between two wide layers", g.edges, MaxRunEdges)
	}
	g.check()
	g.checkWorkspaceUse(valueOf(w.Defaults))
	r.atTop()
	if w.OnFailure != nil && !fragment {
		w.checkOnFailure(r, g)
	}
	return r.result()
}

// countJobs counts the jobs of a run with the items of the fan-outs that are
// known already, less one so that a lone job can fan out to the very limit.
func (w *Workflow) countJobs() int {
	items := 0
	for i := range w.Jobs {
		if each := w.Jobs[i].Each; each != nil {
			items += max(len(each.Items), min(each.Range, maxCount))
		}
	}
	return len(w.Jobs) + max(items-1, 0)
}

func tooManyJobs(n int) error {
	return Errorf(CodeTooLarge, "the workflow has %d jobs, and the limit for a run is %d: split it into several runs", n, MaxRunJobs)
}

func (w *Workflow) checkTop(r *report, fragment bool) {
	if w.Name != "" {
		r.checkName("name", w.Name)
	}
	r.checkText("description", w.Description, MaxValueBytes)
	r.checkText("version", w.Version, MaxNameLength)
	for _, name := range sortedKeys(w.Params) {
		r.checkSetting("params", name, valueOf(w.Params[name]))
		if _, ok := w.Env[name]; ok {
			r.failItem("env", name, "%.60s is a param too: keep one", name)
		}
	}
	r.checkEnv("env", w.Env)
	w.checkLiterals(r, &Job{JobOptions: JobOptions{Env: w.Env}})
	w.checkFiles(r)
	r.checkDuration("deadline", w.Deadline)
	w.Concurrency.check(r)
	w.checkSecretList(r)
	if w.Defaults != nil {
		w.checkDefaults(r)
	}
	if len(w.Jobs) == 0 {
		r.fail("jobs", "a workflow needs at least one job, such as {id: hello, command: echo hello}")
	}
	if fragment {
		for _, field := range given(
			use{"deadline", w.Deadline != 0}, use{"on_failure", w.OnFailure != nil}, use{"concurrency", w.Concurrency != nil},
			use{"secrets", w.Secrets != nil},
		) {
			r.fail(field, "this belongs to a whole run, and jobs that join one cannot set it: remove it")
		}
	}
}

func (w *Workflow) checkSecretList(r *report) {
	if len(w.Secrets) > maxListedSecrets {
		r.fail("secrets", "it lists %d, and the limit is %d", len(w.Secrets), maxListedSecrets)
		return
	}
	for _, name := range w.Secrets {
		r.checkName("secrets", name)
	}
}

func (w *Workflow) checkFiles(r *report) {
	if len(w.Files) > 0 && w.Project != nil && !*w.Project {
		r.fail("files", "this narrows the shipped folder, but project is false: remove one of them")
	}
	for _, glob := range w.Files {
		switch {
		case glob == "" || textFault(glob, maxPathBytes) != "" || !doublestar.ValidatePattern(glob):
			r.failItem("files", glob, "%.60q is not a valid pattern", glob)
		case strings.HasPrefix(glob, "!"):
			r.failItem("files", glob, "%.60q: list what stays behind in .titanignore", glob)
		case leavesFolder(glob):
			r.failItem("files", glob, "%.60q is outside the folder of the workflow file, which is all that can be shipped", glob)
		}
	}
}

func leavesFolder(name string) bool {
	name = path.Clean(name)
	return path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../")
}

func (w *Workflow) checkOnFailure(r *report, g *graph) {
	r.enter("on_failure")
	defer r.leave()
	job := *w.OnFailure
	if job.ID == "" {
		job.ID = onFailureID
	}
	if _, taken := g.index[job.ID]; taken {
		r.fail("id", "a job has the id %q too: give one of them another", job.ID)
	}
	for _, field := range given(
		use{"type", !job.isRun()}, use{"depends_on", len(job.DependsOn) > 0}, use{"when", job.When != ""},
		use{"each", job.Each != nil}, use{"cache", job.Cache.on()}, use{"hitl_message", job.HITLMessage != ""}, use{"max_wait_seconds", job.MaxWaitSeconds != 0},
	) {
		r.fail(field, "on_failure is one command that stands outside the graph: remove this")
	}
	g.checkHandlerInputs(w.OnFailure)
	job.Type, job.When, job.Each = "", "", nil
	w.checkJob(r, &job)
}

func (w *Workflow) checkJob(r *report, j *Job) {
	j.check(r)
	w.checkLiterals(r, j)
	w.checkHidden(r, j)
	w.checkPythonPath(r, j)
}

func (c *Concurrency) check(r *report) {
	if c == nil {
		return
	}
	r.enter("concurrency")
	defer r.leave()
	if strings.TrimSpace(c.Key) == "" {
		r.fail("key", "it is missing: write concurrency as {key: db, limit: 2}")
	}
	r.checkText("key", c.Key, MaxKeyLength)
	r.warnLiteral("key", c.Key, anyName, "every run shares this one key, whatever its params")
	if c.Limit != 0 {
		r.checkRange("limit", c.Limit, 1, maxCount)
	}
}

// use says whether a field is given.
type use struct {
	field string
	given bool
}

func given(uses ...use) []string {
	var fields []string
	for _, u := range uses {
		if u.given {
			fields = append(fields, u.field)
		}
	}
	return fields
}
