package record

import "slices"

// The actions of an intervention, beside Approved and Rejected.
const (
	ActionCancelled = "cancelled"
	ActionRetried   = "retried"
)

// Intervention is a caller's request that changed the course of a run. It never
// changes, so the run and all jobs that it touched share it.
type Intervention struct {
	Action string `msgpack:"action"`
	By     string `msgpack:"by,omitempty"`
	At     int64  `msgpack:"at,omitempty"`
	// Job is the one that was asked for, or empty for the whole run.
	Job     string `msgpack:"job,omitempty"`
	Comment string `msgpack:"comment,omitempty"`
}

// Interventions is a list, oldest first. It is replaced, never changed.
type Interventions []*Intervention

// With returns the list with one more, less the oldest if it would pass a length.
func (list Interventions) With(added *Intervention, length int) Interventions {
	return slices.Concat(list[max(0, len(list)+1-length):], Interventions{added})
}
