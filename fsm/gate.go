package fsm

import (
	"cmp"
	"fmt"

	"github.com/titan/titan/spec"
)

// maxCommentBytes bounds the comment on a decision.
const maxCommentBytes = 4 << 10

// The verdicts on a gate.
const (
	approved = "approved"
	rejected = "rejected"
)

// decision is a person's answer to a gate. Verdict is empty until there is one.
type decision struct {
	Verdict string `msgpack:"verdict,omitempty"`
	By      string `msgpack:"by,omitempty"`
	At      int64  `msgpack:"at,omitempty"`
	Comment string `msgpack:"comment,omitempty"`
}

func (d *decision) String() string {
	text := d.Verdict + " by " + cmp.Or(d.By, "an unnamed caller")
	if d.Comment != "" {
		text += ": " + d.Comment
	}
	return text
}

// ask makes a job wait for a person.
func (s *State) ask(r *run, j *job) {
	s.move(r, j, approval, func() {
		j.Until = s.after(j.settings.Patience)
		j.amend().Decision = &decision{}
	})
}

// Decide approves or rejects a job that waits for approval, or every such job
// of the run if Job is empty.
type Decide struct {
	Run     string `msgpack:"run"`
	Job     string `msgpack:"job,omitempty"`
	Approve bool   `msgpack:"approve,omitempty"`
	Comment string `msgpack:"comment,omitempty"`
}

func (*Decide) kind() string { return "decide" }

func (op *Decide) perform(s *State, by caller) (Reply, error) {
	if len(op.Comment) > maxCommentBytes {
		return Reply{}, spec.Errorf(spec.CodeTooLarge, "the comment has %d bytes, and the limit is %d", len(op.Comment), maxCommentBytes)
	}
	r, err := s.findRun(by.tenant, op.Run)
	if err != nil {
		return Reply{}, err
	}
	gates, err := op.gates(s, r)
	if err != nil {
		return Reply{}, err
	}
	r = s.editRun(r.Number)
	for _, key := range gates {
		j := s.editJob(key)
		d := &decision{Verdict: rejected, By: by.name, At: s.Now, Comment: op.Comment}
		j.amend().Decision = d
		if op.Approve {
			d.Verdict = approved
			s.end(r, j, completed, "")
		} else {
			s.end(r, j, failed, d.String())
		}
	}
	return Reply{Run: r.ID, Jobs: len(gates)}, nil
}

func (op *Decide) gates(s *State, r *run) ([]JobKey, error) {
	if op.Job == "" {
		var gates []JobKey
		for j := range s.jobsOf(r) {
			if j.Phase == approval {
				gates = append(gates, j.Key)
			}
		}
		if len(gates) == 0 {
			return nil, spec.Errorf(spec.CodeConflict, "no job of run %s waits for approval", r.ID)
		}
		return gates, nil
	}
	j, err := s.findJob(r, op.Job)
	if err != nil {
		return nil, err
	}
	if j.Phase == approval {
		return []JobKey{j.Key}, nil
	}
	if d := j.detail().Decision; d != nil && d.Verdict != "" {
		return nil, spec.Errorf(spec.CodeConflict, "job %s was already %s", j.ID, d)
	}
	return nil, spec.Errorf(spec.CodeConflict, "job %s does not wait for approval: it is %s", j.ID, j.Phase.state())
}

func (s *State) giveUp(r *run, j *job) {
	s.end(r, j, failed, fmt.Sprintf("nobody approved it within %s", j.settings.Patience))
}
