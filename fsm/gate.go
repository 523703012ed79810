package fsm

import (
	"cmp"
	"fmt"
	"strings"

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
		var coming *job
		for j := range s.jobsOf(r) {
			if j.Phase == approval {
				gates = append(gates, j.Key)
			} else if coming == nil && j.willAsk() {
				coming = j
			}
		}
		if len(gates) == 0 && coming != nil {
			return nil, spec.Errorf(spec.CodeConflict, "no job of run %s waits for approval yet, and job %s %s", r.ID, coming.ID, s.tooEarly(r, coming))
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
	switch {
	case j.willAsk():
		return nil, spec.Errorf(spec.CodeConflict, "job %s does not wait for approval: it %s", j.ID, s.tooEarly(r, j))
	case j.settings.Patience == 0:
		return nil, spec.Errorf(spec.CodeConflict, "job %s does not wait for approval, since it is no gate: titan job list --state approval shows those that do", j.ID)
	}
	return nil, spec.Errorf(spec.CodeConflict, "job %s does not wait for approval: it is %s", j.ID, j.Phase.state())
}

// willAsk reports whether a job that does not wait for approval may come to.
func (j *job) willAsk() bool { return j.settings.Patience > 0 && !j.Phase.ended() }

// tooEarly says what stands before a job's question, as the end of a sentence about the job.
func (s *State) tooEarly(r *run, j *job) string {
	status := s.viewer().status(r, j)
	state := string(status.State)
	if strings.HasPrefix(status.Reason, state) {
		state = status.Reason
	} else if status.Reason != "" {
		state += " (" + status.Reason + ")"
	}
	return fmt.Sprintf("is %s, and asks only after that. Nothing was recorded: decide again once titan job list --state approval shows it", state)
}

func (s *State) giveUp(r *run, j *job) {
	s.end(r, j, failed, fmt.Sprintf("nobody approved it within %s", j.settings.Patience))
}
