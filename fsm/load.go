package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/titan/titan/spec"
)

// This file keeps count of what runs take, in bytes and in jobs to come. The
// counts are derived and decide no entry's outcome: only the leader reads them,
// before it proposes a command.

// What a record costs beside its text, in memory with its indexes.
const (
	runOverhead      = 512
	settingsOverhead = 256
	jobOverhead      = 256
	attemptOverhead  = 96
	spanOverhead     = 64
	stringOverhead   = 16
	parentOverhead   = 8
)

// load holds the totals of the state.
type load struct {
	// runBytes covers all runs, and endedBytes those that have ended.
	runBytes, endedBytes, workflowBytes int
	// openItems counts the items of fan-outs that have not ended, and reserved
	// those that runs are about to create.
	openItems, reserved int
}

// runLoad holds the totals of one run.
type runLoad struct {
	bytes int
	// planned counts the items of its fan-outs that have yet to happen. A list that
	// comes from an output counts as one, since its length is not known.
	planned int
	// feeding counts its jobs that are under way and can set off a fan-out by
	// ending: running parents of each jobs, and open items.
	feeding int
}

// reserved is the room that a run will take without the leader having a say.
func (l runLoad) reserved() int {
	if l.feeding == 0 {
		return 0
	}
	return l.planned
}

// Bytes estimates the size of the runs, the named workflows and the schedules'
// spans: in all, and without the ended runs. Text that records share counts for
// each, as it does in a snapshot.
func (s *State) Bytes() (all, open int) {
	all = s.runBytes + s.workflowBytes + s.spans.Len()*spanOverhead
	return all, all - s.endedBytes
}

func textBytes(lists ...[]string) (size int) {
	for _, list := range lists {
		for _, text := range list {
			size += len(text) + stringOverhead
		}
	}
	return size
}

func (d *settings) bytes() int {
	size := settingsOverhead + len(d.Dir) + len(d.Key) + len(d.Question) + len(d.Health) + textBytes(d.Env, d.Tags, d.Secrets)
	for _, in := range d.Inputs {
		size += len(in.Name) + len(in.Job) + len(in.Key) + 3*stringOverhead
	}
	if d.Each != nil {
		size += textBytes(d.Each.Items)
	}
	return size
}

// bytes estimates a run of the plan once its known items exist, less the jobs
// that skip, unless nil, picks.
func (p *plan) bytes(skip func(*plannedJob) bool) int {
	size, counted := textBytes(p.Env), make([]bool, len(p.Settings))
	for i := range p.Jobs {
		j := &p.Jobs[i]
		if skip != nil && skip(j) {
			continue
		}
		d := p.Settings[j.Settings]
		size += d.weight()*(jobOverhead+len(j.ID)+textBytes(j.Argv)) + len(j.Parents)*parentOverhead
		if d.Each != nil {
			size += textBytes(d.Each.Items)
		}
		if !counted[j.Settings] {
			counted[j.Settings] = true
			size += d.bytes()
		}
	}
	return size
}

// workflowBytes counts the definition, and as much again for its plan beside the
// plan's settings, which defaults can make far larger than the definition.
func workflowBytes(definition []byte, p *plan) int {
	size := runOverhead + 2*len(definition)
	for _, d := range p.Settings {
		size += d.bytes()
	}
	return size
}

func (w *workflow) bytes() int { return workflowBytes(w.Definition, w.Plan) }

// measure covers only what changes while a job is out of the indexes, so that
// every replica arrives at the same sum.
func (j *job) measure() int32 {
	d := j.detail()
	size := jobOverhead + len(j.ID) + len(d.Item) + len(j.Parents)*parentOverhead + textBytes(j.Argv, d.Outputs)
	if d.Decision != nil {
		size += len(d.Decision.Comment)
	}
	if j.settings.Type != spec.TypeService {
		for i := range j.Attempts {
			size += attemptOverhead
			if exit := j.Attempts[i].Exit; exit != nil {
				size += len(exit.Error) + len(exit.Tail)
			}
		}
	}
	return int32(size)
}

func (s *State) grow(r *run, bytes int) {
	r.load.bytes += bytes
	s.runBytes += bytes
}

// indexContent counts what a run holds beside its jobs.
func (s *State) indexContent(r *run) {
	size := runOverhead + len(r.Payload) + len(r.CorrelationID) + textBytes(r.Env, r.Params)
	if r.OnFailure != nil {
		size += textBytes(r.OnFailure.Argv)
	}
	if r.Service != nil {
		for _, file := range r.Service.Files {
			size += len(file.Data)
		}
	}
	s.grow(r, size)
	s.indexSettings(r, r.Settings)
}

// indexSettings notes settings that a run has gained.
func (s *State) indexSettings(r *run, added []*settings) {
	var names []string
	for _, d := range added {
		s.grow(r, d.bytes())
		for _, pair := range d.Secrets {
			_, name, _ := strings.Cut(pair, "=")
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		r.secrets = sortedSet(slices.Concat(r.secrets, names))
	}
}

// indexLoad enters a job in, or takes it out of, the totals.
func (s *State) indexLoad(r *run, j *job, c change) {
	if c == enter {
		j.bytes = j.measure()
	}
	s.grow(r, int(c)*int(j.bytes))
	if r.Service != nil {
		return
	}
	s.reserved -= r.load.reserved()
	switch {
	case j.Phase.ended():
	case j.isItem():
		r.load.feeding += int(c)
		s.openItems += int(c)
	case j.Phase == running && j.feeds:
		r.load.feeding += int(c)
	case j.Phase == waiting:
		r.load.planned += int(c) * j.plannedItems()
	}
	s.reserved += r.load.reserved()
}

// plannedItems is how many items a job has yet to fan out to.
func (j *job) plannedItems() int {
	if j.settings.Each == nil || j.isItem() || j.fannedOut() {
		return 0
	}
	return max(j.settings.weight()-1, 1)
}

// lacksRoom reports whether a run must wait before it sets off its fan-outs. While
// no other is under way one may always go, or runs that together fill the limit
// would wait for each other for ever.
func (s *State) lacksRoom(r *run, items int) bool {
	return s.maxOpen > 0 && items > 0 && r.load.feeding == 0 && s.reserved+s.openItems > 0 &&
		s.openJobs+s.reserved+items > s.maxOpen
}

// awaitsRoom reports whether a queued job is held back for the fan-out after it.
// A fan-out happens in the entry that ends its last parent, so its parents are
// where the leader can make it wait.
func (s *State) awaitsRoom(r *run, j *job) bool { return j.feeds && s.lacksRoom(r, r.load.planned) }

func (s *State) describeLoad() string {
	return fmt.Sprintf("the cluster has %d jobs that have not ended, fan-outs are about to add %d, and its limit is %d (--max-open-jobs)",
		s.openJobs, s.reserved, s.maxOpen)
}
