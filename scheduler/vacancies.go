package scheduler

import (
	"container/heap"
	"slices"
	"strings"

	"github.com/titan/titan/fsm"
)

// vacancies knows, for one step, which workers can take more jobs.
type vacancies struct {
	workers []*member
	open    map[*member]bool
	// pools lets all jobs with the same demand share one look at the fleet.
	pools map[demand]*pool
}

// demand is what decides which workers fit a job.
type demand struct{ tenant, tags, capabilities string }

func newVacancies(members []*member) *vacancies {
	v := &vacancies{open: map[*member]bool{}, pools: map[demand]*pool{}}
	for _, m := range members {
		if m.available() && m.hasRoom() {
			v.workers, v.open[m] = append(v.workers, m), true
		}
	}
	return v
}

// choose returns the preferred worker if that can take the job, and otherwise the
// least-loaded one that can, or nil.
func (v *vacancies) choose(c fsm.Candidate, preferred *member) *member {
	// A fragile job does not stand by, where a loss would fail it before it ran.
	takes := func(m *member) bool { return !c.Fragile || m.busy < m.Slots }
	if v.open[preferred] && preferred.Fits(c.Requirements) && takes(preferred) {
		return preferred
	}
	p := v.poolFor(c)
	for p.Len() > 0 {
		switch best := &(*p)[0]; {
		case !v.open[best.member]:
			heap.Pop(p)
		case best.load != best.member.load():
			best.load = best.member.load()
			heap.Fix(p, 0)
		case takes(best.member):
			return best.member
		default:
			// It would never get a slot if the jobs behind it stood by for them.
			delete(v.open, best.member)
		}
	}
	return nil
}

func (v *vacancies) poolFor(c fsm.Candidate) *pool {
	d := demand{c.Tenant, strings.Join(c.Tags, "\x00"), strings.Join(c.Capabilities, "\x00")}
	p := v.pools[d]
	if p == nil {
		p = new(pool)
		for i, m := range v.workers {
			if m.Fits(c.Requirements) {
				*p = append(*p, seat{member: m, load: m.load(), order: i})
			}
		}
		heap.Init(p)
		v.pools[d] = p
	}
	return p
}

// load orders workers by the share of their slots in use and, at equal shares, by
// fewer replicas and then more slots.
type load struct{ busy, slots, replicas int }

func (m *member) load() load { return load{m.busy, m.Slots, len(m.replicas)} }

func (a load) compare(b load) int {
	return slices.Compare([]int{a.busy * b.slots, a.replicas, b.slots}, []int{b.busy * a.slots, b.replicas, a.slots})
}

// pool is a heap of workers. Loads only grow within a step, so a seat needs
// correcting only once it is at the top.
type pool []seat

type seat struct {
	member *member
	load   load
	order  int
}

func (p *pool) Len() int      { return len(*p) }
func (p *pool) Swap(i, j int) { (*p)[i], (*p)[j] = (*p)[j], (*p)[i] }
func (p *pool) Push(s any)    { *p = append(*p, s.(seat)) }

func (p *pool) Less(i, j int) bool {
	a, b := &(*p)[i], &(*p)[j]
	order := a.load.compare(b.load)
	return order < 0 || order == 0 && a.order < b.order
}

func (p *pool) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}
