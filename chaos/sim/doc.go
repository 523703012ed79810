// Command sim runs a whole cluster in one goroutine, as a function of a seed.
//
// The state machine, the scheduler's Planner, the Archiver and the workers' Session
// are the real ones. The clock, the log, the network, the store, the commands and the
// clients are simulated, and suffer faults. While they do, every commit and every start of a
// command is held against the simulator's own record of what was asked and what
// ran. Then the faults stop, and all work must end.
//
//	go run ./chaos/sim -seeds 100000    # seeds 1 to 100,000, on every core
//	go run ./chaos/sim -seed 4711       # one seed again, with its trace
package main
