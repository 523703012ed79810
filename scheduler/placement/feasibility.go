package placement

import "slices"

// available reports whether the worker takes any job at all.
func (w *Worker) available() bool { return w.Connected && !w.Unhealthy && !w.Draining }

// eligible reports whether the worker would take a job if it had the room.
func (w *Worker) eligible(job *Job) bool { return w.available() && w.Fits(job.Requirements) }

// hasRoom reports whether the worker has so much free.
func (w *Worker) hasRoom(request Resources) bool {
	for kind, amount := range request {
		if amount > 0 && w.used.amount(kind)+amount > w.Capacity.amount(kind) {
			return false
		}
	}
	return true
}

// feasibleForReplica lists the workers without a replica of the same service. If the
// port is free at the address of any of them, it lists only those.
func feasibleForReplica(workers []*Worker, job *Job) []*Worker {
	portTaken := map[string]bool{}
	for _, w := range workers {
		if slices.ContainsFunc(w.replicas, func(r Replica) bool { return r.Port == job.Replica.Port }) {
			portTaken[w.Address] = true
		}
	}
	var free, taken []*Worker
	for _, w := range workers {
		switch {
		case !w.eligible(job) || !w.hasRoom(job.Resources):
		case slices.ContainsFunc(w.replicas, func(r Replica) bool { return r.Service == job.Replica.Service }):
		case portTaken[w.Address]:
			taken = append(taken, w)
		default:
			free = append(free, w)
		}
	}
	if len(free) > 0 {
		return free
	}
	return taken
}
