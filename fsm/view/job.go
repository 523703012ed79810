package view

import (
	"cmp"
	"math"
	"strings"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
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
func (f JobFilter) within(c *record.Counts, dead int) int {
	switch {
	case f.Dead:
		return dead
	case f.Unplaceable:
		return int(c[record.Queued])
	case f.State != "":
		return c.Of(f.State)
	}
	return c.Total()
}

// presenter shows the jobs of one answer, and keeps what they have in common.
type presenter struct {
	View
	*fsm.Explainer
	// lists holds the items of each jobs, as ShownItems gave them.
	lists map[record.JobKey][]string
}

func (v View) presenter() presenter {
	return presenter{View: v, Explainer: v.Explainer(v.Unhealthy), lists: map[record.JobKey][]string{}}
}

// Job returns the status of one job.
func (v View) Job(tenant, runID, id string) (spec.JobStatus, error) {
	r, err := v.FindRun(tenant, runID)
	if err != nil {
		return spec.JobStatus{}, err
	}
	j, err := v.FindJob(r, id)
	if err != nil {
		return spec.JobStatus{}, err
	}
	return v.presenter().status(r, j), nil
}

// Jobs lists a tenant's jobs: the newest run first, and each run in file order.
func (v View) Jobs(tenant string, f JobFilter, p Paging) (spec.Page[spec.JobStatus], error) {
	l := &jobList{presenter: v.presenter(), filter: f, length: p.length(), page: spec.Page[spec.JobStatus]{Items: []spec.JobStatus{}}}
	cursor, err := p.number(math.MaxUint64)
	if err != nil {
		return l.page, err
	}
	l.from = record.JobKey(cursor)
	if f.Run != "" {
		err := l.addRun(tenant)
		return l.page, err
	}
	t := v.Tenant(tenant)
	left := f.within(&t.Counts, t.Dead)
	for r := range v.RunsOf(tenant, "", l.from.Run()) {
		if left <= 0 || !l.add(r, 0, r.NextPosition) {
			break
		}
		left -= f.within(&r.Counts, r.Dead)
	}
	return l.page, nil
}

// jobList fills one page of jobs.
type jobList struct {
	presenter
	filter JobFilter
	from   record.JobKey
	length int
	page   spec.Page[spec.JobStatus]
}

func (l *jobList) addRun(tenant string) error {
	r, err := l.FindRun(tenant, l.filter.Run)
	if err != nil {
		return err
	}
	if l.filter.Group == "" {
		l.add(r, 0, r.NextPosition)
		return nil
	}
	group, err := l.FindJob(r, l.filter.Group)
	if err != nil {
		return err
	}
	l.add(r, group.Details().FirstItem, group.Details().FirstItem+group.Details().Items)
	return nil
}

// add lists a range of a run's jobs, and reports whether the page has room left.
func (l *jobList) add(r *record.Run, from, to int32) bool {
	f := l.filter
	if f.within(&r.Counts, r.Dead) == 0 {
		return true
	}
	if l.from.Run() == r.Number {
		from = max(from, l.from.Position())
	}
	for j := range l.JobRange(r, from, to) {
		if f.State != "" && j.Phase.State() != f.State || f.Dead && !j.Dead() || f.Folded && j.IsItem() ||
			f.Unplaceable && (j.Phase != record.Queued || l.Unplaceable(r, j) == "") {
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

func (v presenter) status(r *record.Run, j *record.Job) spec.JobStatus {
	d := j.Details()
	status := spec.JobStatus{
		Run: r.ID, ID: j.ID, Type: j.Settings.Type, State: j.Phase.State(), Reason: v.Reason(r, j), Command: j.Argv,
		When: j.Settings.When, Requirement: j.Settings.Tags, AllowFailure: j.Settings.AllowFailure,
		Unplaceable: j.Phase == record.Queued && v.Unplaceable(r, j) != "", Item: v.item(r, j), Until: instant(j.Until),
		Outputs: j.ShownOutputs(), Attempts: make([]spec.Attempt, len(j.Attempts)),
		PendingItems: int(d.Pending), Interventions: interventions(d.Interventions), CachedFrom: j.Caching().From,
	}
	if j.Fence != 0 && status.Reason == "" && v.Transfer != nil {
		status.Reason = v.Transfer(j.LastAttempt().Worker, j.Fence)
	}
	if d.Artifacts != nil {
		status.Artifacts = &spec.ArtifactTotals{Files: d.Artifacts.Files, Bytes: d.Artifacts.Content.Size}
	}
	status.CancelledBy, _ = d.Canceller()
	for _, position := range j.Parents {
		status.DependsOn = append(status.DependsOn, v.JobAt(r, position).ID)
	}
	if j.Phase.Ended() {
		status.EndedAt = instant(j.Since)
	}
	if j.IsItem() {
		status.Group = v.JobAt(r, d.Group.Position()).ID
	} else if j.Settings.ApprovalTimeout > 0 {
		answer := cmp.Or(d.Decision, &record.Decision{})
		status.Approval = &spec.Approval{
			Message: j.Settings.Question, Decision: answer.Verdict, By: answer.By, At: instant(answer.At), Comment: answer.Comment,
		}
	}
	if j.FannedOut() {
		var items record.Counts
		for item := range v.ItemsOf(r, j) {
			items[item.Phase]++
		}
		status.Items = items.ByState()
	}
	for i := range j.Attempts {
		status.Attempts[i] = attemptStatus(&j.Attempts[i])
	}
	return status
}

func attemptStatus(a *record.Attempt) spec.Attempt {
	status := spec.Attempt{Number: a.Number, Fence: a.Fence, Worker: a.Worker, Outcome: a.Outcome, StartedAt: instant(a.StartedAt)}
	if a.Outcome == "" {
		return status
	}
	exit := *cmp.Or(a.Exit, &record.Exit{})
	status.EndedAt = new(instant(a.EndedAt))
	status.Signal, status.Error, status.Tail = exit.Signal, exit.Error, strings.ToValidUTF8(exit.Tail, "\uFFFD")
	if exit.Code >= 0 {
		status.ExitCode = &exit.Code
	}
	return status
}

// item returns the text of an item, masked as the output that it came from is.
func (v presenter) item(r *record.Run, j *record.Job) string {
	d := j.Details()
	if !j.IsItem() || j.Settings.Each.From == nil || len(r.SecretNames) == 0 {
		return d.Item
	}
	from, group := j.Settings.Each.From, v.JobAt(r, d.Group.Position()).Details()
	source, index := v.JobByID(r, from.Job), j.Key.Position()-group.FirstItem
	if source.Details().Items == group.Items {
		if text, masked := v.JobAt(r, source.Details().FirstItem+index).Shown(from.Key); masked {
			return text
		}
		return d.Item
	}
	list, known := v.lists[d.Group]
	if !known {
		list = v.ShownItems(r, source, from.Key, int(group.Items))
		v.lists[d.Group] = list
	}
	if int(index) < len(list) {
		return list[index]
	}
	return d.Item
}
