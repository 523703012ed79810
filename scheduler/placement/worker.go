package placement

import (
	"slices"
	"strings"

	"github.com/titan/titan/fsm/record"
)

// Worker is what placement knows of an admitted worker.
type Worker struct {
	// Worker is its record in the state. The caller replaces it when that changes.
	*record.Worker
	Capacity Resources
	// Connected says that it has a session with this leader, and Unhealthy that it
	// reports that it can start nothing.
	Connected, Unhealthy bool

	used     Resources
	replicas []Replica
}

// Allocation is what an attempt holds on its worker until it ends.
type Allocation struct {
	Resources Resources
	// Replica is zero unless the attempt is one.
	Replica Replica
}

// Replica is an attempt of a service, which listens on a port.
type Replica struct {
	Service uint64
	Port    int
}

// Allocate counts an attempt that was assigned to the worker.
func (w *Worker) Allocate(a Allocation) {
	w.used.add(a.Resources)
	if a.Replica.Service != 0 {
		w.replicas = append(w.replicas, a.Replica)
	}
}

// Release undoes an Allocate.
func (w *Worker) Release(a Allocation) {
	w.used.subtract(a.Resources)
	if i := slices.Index(w.replicas, a.Replica); i >= 0 {
		w.replicas = slices.Delete(w.replicas, i, i+1)
	}
}

// Fleet holds workers in order of name, which breaks every tie among them.
type Fleet struct {
	workers []*Worker
}

// Add inserts a worker whose name is not in the fleet.
func (f *Fleet) Add(w *Worker) {
	i, _ := f.search(w.Name)
	f.workers = slices.Insert(f.workers, i, w)
}

// Remove takes out the worker of a name, if there is one.
func (f *Fleet) Remove(name string) {
	if i, found := f.search(name); found {
		f.workers = slices.Delete(f.workers, i, i+1)
	}
}

// Workers lists them in order. The list is good until the next Add or Remove.
func (f *Fleet) Workers() []*Worker { return f.workers }

func (f *Fleet) search(name string) (int, bool) {
	return slices.BinarySearchFunc(f.workers, name, func(w *Worker, name string) int { return strings.Compare(w.Name, name) })
}
