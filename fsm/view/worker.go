package view

import "github.com/titan/titan/spec"

// Workers lists the admitted workers. Only the leader knows which of them are
// unreachable.
func (v View) Workers() []spec.WorkerStatus {
	busy := map[string]int{}
	for _, a := range v.Attempts() {
		if a.Service == 0 {
			busy[a.Worker]++
		}
	}
	statuses := []spec.WorkerStatus{}
	for _, w := range v.ScanWorkers() {
		status := spec.WorkerStatus{
			Name: w.Name, State: spec.WorkerReady, Address: w.Address, Tags: append([]string{}, w.Tags...), Exclusive: w.Exclusive,
			Tenant: w.Tenant, Slots: w.Slots, Running: min(busy[w.Name], w.Slots), Version: w.Release, JoinedAt: instant(w.JoinedAt),
		}
		if w.Draining {
			status.State = spec.WorkerDraining
		}
		statuses = append(statuses, status)
	}
	return statuses
}
