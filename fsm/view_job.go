package fsm

import (
	"math"
	"slices"
	"strings"

	"github.com/titan/titan/spec"
)

// JobFilter narrows a list of jobs by each field that is set.
type JobFilter struct {
	Run   string
	State spec.JobState
	// Group names an each job, whose items are listed. It needs Run.
	Group string
	// Dead asks for dead letters, Unplaceable for queued jobs that no worker
	// fits, and Folded for all but the items of each jobs.
	Dead, Unplaceable, Folded bool
}

// within returns how many jobs the filter can admit at most, given their counts.
func (f JobFilter) within(c *counts, dead int) int {
	switch {
	case f.Dead:
		return dead
	case f.Unplaceable:
		return int(c[queued])
	case f.State != "":
		if p := slices.Index(jobStates, f.State); p >= 0 {
			return int(c[p])
		}
		return 0
	}
	return c.total()
}

// viewer shows jobs. It works out once for each class why its jobs are queued.
type viewer struct {
	*State
	misfits map[string]string
	// lists holds the items of each jobs, as shownItems gave them.
	lists map[JobKey][]string
}

func (s *State) viewer() viewer {
	return viewer{State: s, misfits: map[string]string{}, lists: map[JobKey][]string{}}
}

// Job returns the status of one job.
func (s *State) Job(tenant, runID, id string) (spec.JobStatus, error) {
	r, err := s.findRun(tenant, runID)
	if err != nil {
		return spec.JobStatus{}, err
	}
	j, err := s.findJob(r, id)
	if err != nil {
		return spec.JobStatus{}, err
	}
	return s.viewer().status(r, j), nil
}

// Jobs lists a tenant's jobs: the newest run first, and each run in file order.
func (s *State) Jobs(tenant string, f JobFilter, p Paging) (spec.Page[spec.JobStatus], error) {
	l := &jobList{viewer: s.viewer(), filter: f, length: p.length(), page: spec.Page[spec.JobStatus]{Items: []spec.JobStatus{}}}
	cursor, err := p.number(math.MaxUint64)
	if err != nil {
		return l.page, err
	}
	l.from = JobKey(cursor)
	if f.Run != "" {
		err := l.addRun(tenant)
		return l.page, err
	}
	t, ok := s.tenants.Get(tenant)
	if !ok {
		return l.page, nil
	}
	left := f.within(&t.counts, t.dead)
	setTree(s.tenantRuns).Descend(member{group: tenant, run: l.from.run()}, func(m member) bool {
		if m.group != tenant || left <= 0 {
			return false
		}
		r := s.run(m.run)
		left -= f.within(&r.counts, r.dead)
		return l.add(r, 0, r.NextPosition)
	})
	return l.page, nil
}

// jobList fills one page of jobs.
type jobList struct {
	viewer
	filter JobFilter
	from   JobKey
	length int
	page   spec.Page[spec.JobStatus]
}

func (l *jobList) addRun(tenant string) error {
	r, err := l.findRun(tenant, l.filter.Run)
	if err != nil {
		return err
	}
	if l.filter.Group == "" {
		l.add(r, 0, r.NextPosition)
		return nil
	}
	group, err := l.findJob(r, l.filter.Group)
	if err != nil {
		return err
	}
	l.add(r, group.detail().FirstItem, group.detail().FirstItem+group.detail().Items)
	return nil
}

// add lists a range of a run's jobs, and reports whether the page has room left.
func (l *jobList) add(r *run, from, to int32) bool {
	f := l.filter
	if f.within(&r.counts, r.dead) == 0 {
		return true
	}
	if l.from.run() == r.Number {
		from = max(from, l.from.position())
	}
	for j := range l.jobRange(r, from, to) {
		if f.State != "" && j.Phase.state() != f.State || f.Dead && !j.dead() || f.Folded && j.isItem() ||
			f.Unplaceable && (j.Phase != queued || l.misfit(r, j) == "") {
			continue
		}
		if len(l.page.Items) == l.length {
			l.page.Next = numberCursor(uint64(j.Key))
			return false
		}
		l.page.Items = append(l.page.Items, l.status(r, j))
	}
	return true
}

func (v viewer) status(r *run, j *job) spec.JobStatus {
	d := j.detail()
	status := spec.JobStatus{
		Run: r.ID, ID: j.ID, Type: j.settings.Type, State: j.Phase.state(), Reason: v.reason(r, j), Command: j.Argv,
		When: j.settings.When, Requirement: j.settings.Tags, AllowFailure: j.settings.AllowFailure,
		Unplaceable: j.Phase == queued && v.misfit(r, j) != "", Item: v.item(r, j), Until: instant(j.Until),
		Outputs: j.shownOutputs(), Attempts: make([]spec.Attempt, len(j.Attempts)),
	}
	status.CancelledBy, _ = d.canceller()
	for _, position := range j.Parents {
		status.DependsOn = append(status.DependsOn, v.job(r, position).ID)
	}
	if j.Phase.ended() {
		status.EndedAt = instant(j.Since)
	}
	if j.isItem() {
		status.Group = v.job(r, d.Group.position()).ID
	} else if j.settings.Patience > 0 {
		answer := pick(d.Decision, nil, decision{})
		status.Approval = &spec.Approval{
			Message: j.settings.Question, Decision: answer.Verdict, By: answer.By, At: instant(answer.At), Comment: answer.Comment,
		}
	}
	if j.fannedOut() {
		var items counts
		for item := range v.itemsOf(r, j) {
			items[item.Phase]++
		}
		status.Items = items.byState()
	}
	for i := range j.Attempts {
		status.Attempts[i] = j.Attempts[i].status()
	}
	return status
}

func (a *attempt) status() spec.Attempt {
	status := spec.Attempt{Number: a.Number, Fence: a.Fence, Worker: a.Worker, Outcome: a.Outcome, StartedAt: instant(a.StartedAt)}
	if a.Outcome == "" {
		return status
	}
	exit := pick(a.Exit, nil, Exit{})
	status.EndedAt = new(instant(a.EndedAt))
	status.Signal, status.Error, status.Tail = exit.Signal, exit.Error, strings.ToValidUTF8(exit.Tail, "\uFFFD")
	if exit.Code >= 0 {
		status.ExitCode = &exit.Code
	}
	return status
}
