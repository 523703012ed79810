package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// history is the evidence: what users were told, what workers did, and what the
// state has shown so far. Nothing in it is taken from the state unchecked.
type history struct {
	// format is the one that the cluster began in, or was last upgraded to.
	format int
	runs   []*run
	// admitted counts them, with those that are gone.
	admitted int
	// attempts and executions are by fence, and open holds attempts without an outcome.
	attempts   map[uint64]*attempt
	open       []*attempt
	executions map[uint64]*command
	// killed holds the fences whose kill has reached a worker.
	killed map[uint64]bool
	// uploads lists the fences that have begun to store artifacts, and swept those whose
	// files have been garbage.
	uploads   []uint64
	swept     map[uint64]bool
	lastFence uint64
	processes map[string]*process

	schedule scheduleHistory
	value    spec.Value
	secret   secretHistory
	limit    byteLimit
	// trail is what the audit trail should hold, oldest first.
	trail []auditLine
}

func newHistory() history {
	return history{
		attempts: map[uint64]*attempt{}, executions: map[uint64]*command{}, killed: map[uint64]bool{}, swept: map[uint64]bool{},
		processes: map[string]*process{}, schedule: scheduleHistory{sent: map[int64]int{}},
	}
}

type run struct {
	id       string
	workflow *spec.Workflow
	jobs     []*job
	revision uint64
	state    spec.RunState
	// at is where it was last seen, and wasArchived whether that has ever been a segment.
	at          record.Location
	wasArchived bool
	// changedAt is the time of the entry that gave it that state.
	changedAt time.Duration
	// stoppable says that something gave a reason to cancel jobs.
	stoppable bool
	// interventions lists the decisions and retries that it should have on record.
	interventions []string

	// number is its place among all that were admitted, by who started it, and depth how many led to it.
	number, depth int
	by            string
	params        map[string]string
	parent        *run
	parentJob     *job
	// shown is what follow last saw. reopened says that a retry has undone its end since.
	shown    spec.RunStatus
	reopened bool
	openedAt time.Time
	// hasFailed says whether it has since it last completed.
	hasFailed answer
}

type job struct {
	id         string
	definition *spec.Job
	// group is the each job that this is an item of.
	group    *job
	state    spec.JobState
	attempts []*attempt
	// resetAt is the last fence before a retry that may have reset it.
	resetAt uint64
	// cancelled says that a cancel has reached it since.
	cancelled bool
	// decided and approved tell of the accepted answer to its present question.
	decided, approved bool
	// reused is the attempt whose result it has from the cache. newHit says that this has yet to be checked.
	reused *attempt
	newHit bool
	// changedAfter is the last fence before a revision changed its definition.
	changedAfter uint64

	// shown is what follow last saw.
	shown spec.JobStatus
	// child is the last run that it started, and retry what may have reset it since.
	// mustResume says that this is sure, and left all that the child depends on as it was.
	child      *run
	retry      *fsm.Retry
	mustResume bool
	// childRevision is that of the child at the retry.
	childRevision uint64
}

type attempt struct {
	fence   uint64
	run     *run
	job     *job
	process *process
	outcome spec.Outcome
	// secrets is how many values the secret had had before it was assigned.
	secrets int
}

func (c *history) addRun(id string, workflow *spec.Workflow) *run {
	c.admitted++
	r := &run{id: id, workflow: workflow, state: spec.RunRunning, stoppable: workflow.Deadline > 0, number: c.admitted, params: map[string]string{}}
	for name, value := range workflow.Params {
		r.params[name] = *value
	}
	r.addJobs(workflow)
	c.runs = append(c.runs, r)
	return r
}

func (c *history) run(id string) *run {
	if i := slices.IndexFunc(c.runs, func(r *run) bool { return r.id == id }); i >= 0 {
		return c.runs[i]
	}
	return nil
}

func (r *run) addJobs(workflow *spec.Workflow) {
	for i := range workflow.Jobs {
		r.jobs = append(r.jobs, &job{id: workflow.Jobs[i].ID, definition: &workflow.Jobs[i]})
	}
}

func (r *run) job(id string) *job {
	if i := slices.IndexFunc(r.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return r.jobs[i]
	}
	return nil
}

// discover is job, but also knows the jobs that the state adds by itself. It
// returns nil for one that nobody asked for.
func (r *run) discover(id string) *job {
	j := r.job(id)
	if j != nil {
		return j
	}
	name, _, isItem := strings.Cut(id, "@")
	if group := r.job(name); isItem && group != nil && fansOut(group.definition) {
		j = &job{id: id, definition: group.definition, group: group}
	} else if id == handlerJob && r.workflow.OnFailure != nil {
		j = &job{id: id, definition: r.workflow.OnFailure}
	} else if id == undoJob && r.workflow.OnCancel != nil {
		j = &job{id: id, definition: r.workflow.OnCancel}
	} else {
		return nil
	}
	r.jobs = append(r.jobs, j)
	return j
}

// descends reports whether j, its group or one of its ancestors matches.
func (r *run) descends(j *job, matches func(*job) bool) bool {
	return matches(j) || j.group != nil && matches(j.group) ||
		slices.ContainsFunc(j.definition.DependsOn, func(id string) bool { return r.descends(r.job(id), matches) })
}

func (j *job) isHandler() bool { return j.id == handlerJob || j.id == undoJob }

// index returns the number of an item.
func (j *job) index() int {
	n, _ := strconv.Atoi(strings.TrimPrefix(j.id, j.group.id+"@")) // discover has seen to it
	return n
}

func (j *job) succeeded() bool {
	allowed := j.definition.AllowFailure != nil && *j.definition.AllowFailure
	return j.state == spec.JobCompleted || j.state == spec.JobFailed && allowed
}

func (j *job) retries() int {
	if j.definition.Retries == nil {
		return 0
	}
	return *j.definition.Retries
}

// failuresAfter counts the attempts with a higher fence that failed.
func (j *job) failuresAfter(fence uint64) (n int) {
	for _, a := range j.attempts {
		if a.fence > fence && (a.outcome == spec.OutcomeFailed || a.outcome == spec.OutcomeTimeout) {
			n++
		}
	}
	return n
}
