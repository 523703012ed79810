package placement

import (
	"cmp"
	"slices"
)

// load ranks workers, the lowest first: by the share in use of their scarcest
// resource and, at equal shares, by fewer replicas and then more slots.
type load struct {
	share    float64
	replicas int
	slots    int64
}

func (w *Worker) load() load {
	return load{share: w.used.shareOf(w.Capacity), replicas: len(w.replicas), slots: w.Capacity.amount(Slots)}
}

func (a load) compare(b load) int {
	switch {
	case a.share != b.share:
		return cmp.Compare(a.share, b.share)
	case a.replicas != b.replicas:
		return cmp.Compare(a.replicas, b.replicas)
	}
	return cmp.Compare(b.slots, a.slots)
}

// bestOf returns the preferred worker if it is among the feasible ones, and
// otherwise the first of those with the lowest load, or nil.
func bestOf(feasible []*Worker, preferred *Worker) *Worker {
	switch {
	case len(feasible) == 0:
		return nil
	case slices.Contains(feasible, preferred):
		return preferred
	}
	return slices.MinFunc(feasible, func(a, b *Worker) int { return a.load().compare(b.load()) })
}

// ranking is a heap of workers, for many choices among the same ones. Loads only
// grow within a pass, so an entry needs correcting only once it is at the top.
type ranking []ranked

type ranked struct {
	worker *Worker
	load   load
	// order is its place by name.
	order int
}

func (r *ranking) Len() int       { return len(*r) }
func (r *ranking) Swap(i, j int)  { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranking) Push(entry any) { *r = append(*r, entry.(ranked)) }

func (r *ranking) Less(i, j int) bool {
	a, b := &(*r)[i], &(*r)[j]
	order := a.load.compare(b.load)
	return order < 0 || order == 0 && a.order < b.order
}

// Pop returns nil, since no caller wants the entry and boxing it would allocate.
func (r *ranking) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil
}
