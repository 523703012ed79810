// Package scheduler does what only the leader does: it admits writes, assigns
// jobs to the workers that package placement picks, watches those workers, and
// fires timers and schedules.
//
// All of that is decided by a Planner, which has no clock, I/O or goroutine, so
// that a simulator can drive it. A Scheduler is the shell around it: it gathers
// events, commits the entry that a step drafted, and only then lets the step's
// messages and answers out.
package scheduler
