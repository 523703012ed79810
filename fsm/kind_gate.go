package fsm

import "github.com/titan/titan/fsm/record"

// gateKind runs nothing, and waits for a person.
type gateKind struct{ runKind }

func (gateKind) begin(s *State, r *record.Run, j *record.Job) { s.awaitApproval(r, j) }
