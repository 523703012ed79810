package record

import "github.com/titan/titan/spec"

// Phase is a spec.JobState in one byte.
type Phase uint8

// Snapshots hold these numbers. A new phase takes the next one, wherever it comes in
// a job's life.
const (
	Waiting   Phase = 0
	Delayed   Phase = 1
	Queued    Phase = 2
	Running   Phase = 3
	Approval  Phase = 4
	Completed Phase = 5
	Failed    Phase = 6
	Skipped   Phase = 7
	Cancelled Phase = 8
)

var phases = [...]struct {
	state spec.JobState
	ended bool
}{
	Waiting:   {state: spec.JobWaiting},
	Delayed:   {state: spec.JobDelayed},
	Queued:    {state: spec.JobQueued},
	Running:   {state: spec.JobRunning},
	Approval:  {state: spec.JobApproval},
	Completed: {state: spec.JobCompleted, ended: true},
	Failed:    {state: spec.JobFailed, ended: true},
	Skipped:   {state: spec.JobSkipped, ended: true},
	Cancelled: {state: spec.JobCancelled, ended: true},
}

// Known reports whether this release has the phase.
func (p Phase) Known() bool { return int(p) < len(phases) }

// State returns the phase as users know it.
func (p Phase) State() spec.JobState { return phases[p].state }

// Ended reports whether only a retry can move the job again.
func (p Phase) Ended() bool { return phases[p].ended }

// Counts holds a number of jobs for each phase.
type Counts [len(phases)]int32

// Open counts the jobs that have not ended.
func (c *Counts) Open() (open int) {
	for p, n := range c {
		if !phases[p].ended {
			open += int(n)
		}
	}
	return open
}

// Of counts the jobs in a state.
func (c *Counts) Of(state spec.JobState) int {
	for p, n := range c {
		if phases[p].state == state {
			return int(n)
		}
	}
	return 0
}

// Total counts all jobs.
func (c *Counts) Total() (total int) {
	for _, n := range c {
		total += int(n)
	}
	return total
}

// ByState leaves out the states that no job is in.
func (c *Counts) ByState() map[spec.JobState]int {
	states := map[spec.JobState]int{}
	for p, n := range c {
		if n > 0 {
			states[phases[p].state] = int(n)
		}
	}
	return states
}
