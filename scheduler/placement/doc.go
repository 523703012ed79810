// Package placement picks a worker for each queued job.
//
// It takes two steps. Feasibility says which workers could take the job: those that
// meet its requirements and have the resources free. Ranking says which of those is
// best. A Pass does both for the jobs of one step of the leader, in queue order.
//
// Nothing here has a clock, I/O or randomness, so the same calls give the same
// choices. None of it is replicated: the log records the choices, and a new leader
// builds its Fleet again from the state.
package placement
