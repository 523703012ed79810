package placement

import (
	"container/heap"
	"encoding/binary"
)

// index finds the best feasible worker without a look at the whole fleet for each
// job: jobs with the same requirements and resources share one ranking. It is good
// for one pass, in which workers only fill up.
type index struct {
	hasRoom func(*Worker, Resources) bool
	// workers, in order of name, include all that are available and have a slot.
	workers  []*Worker
	rankings map[string]*ranking
	key      []byte
}

func newIndex(workers []*Worker, hasRoom func(*Worker, Resources) bool) index {
	x := index{hasRoom: hasRoom}
	for _, w := range workers {
		if w.available() && hasRoom(w, OneSlot) {
			x.workers = append(x.workers, w)
		}
	}
	return x
}

// full reports whether no worker has a slot left.
func (x *index) full() bool {
	for len(x.workers) > 0 && !x.hasRoom(x.workers[0], OneSlot) {
		x.workers = x.workers[1:]
	}
	return len(x.workers) == 0
}

// best returns the feasible worker with the lowest load, or nil.
func (x *index) best(job *Job) *Worker {
	if x.full() {
		return nil
	}
	for r := x.rankingFor(job); r.Len() > 0; {
		switch top := &(*r)[0]; {
		case !x.hasRoom(top.worker, job.Resources):
			heap.Pop(r)
		case top.load != top.worker.load():
			top.load = top.worker.load()
			heap.Fix(r, 0)
		default:
			return top.worker
		}
	}
	return nil
}

func (x *index) rankingFor(job *Job) *ranking {
	x.key = appendKey(x.key[:0], job)
	if r := x.rankings[string(x.key)]; r != nil {
		return r
	}
	r := new(ranking)
	for i, w := range x.workers {
		if w.eligible(job) {
			*r = append(*r, ranked{worker: w, load: w.load(), order: i})
		}
	}
	heap.Init(r)
	if x.rankings == nil {
		x.rankings = map[string]*ranking{}
	}
	x.rankings[string(x.key)] = r
	return r
}

// appendKey encodes all that decides which workers are feasible for a job.
func appendKey(key []byte, job *Job) []byte {
	key = appendList(key, job.Requirements.Tenant)
	key = appendList(key, job.Requirements.Tags...)
	key = appendList(key, job.Requirements.Capabilities...)
	for _, amount := range job.Resources {
		key = binary.AppendVarint(key, amount)
	}
	return key
}

func appendList(key []byte, texts ...string) []byte {
	key = binary.AppendUvarint(key, uint64(len(texts)))
	for _, text := range texts {
		key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
	}
	return key
}
