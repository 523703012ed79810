package record

import (
	"cmp"
	"strings"
)

// The verdicts on a gate.
const (
	Approved = "approved"
	Rejected = "rejected"
)

// Decision is a person's answer to a gate. Verdict is empty until there is one.
type Decision struct {
	Verdict string `msgpack:"verdict,omitempty"`
	By      string `msgpack:"by,omitempty"`
	At      int64  `msgpack:"at,omitempty"`
	Comment string `msgpack:"comment,omitempty"`
}

func (d *Decision) String() string {
	text := d.Verdict + " by " + cmp.Or(d.By, "an unnamed caller")
	if d.Comment != "" {
		text += ": " + d.Comment
	}
	return text
}

// WillAsk reports whether a job that does not wait for approval may come to.
func (j *Job) WillAsk() bool { return j.Settings.ApprovalTimeout > 0 && !j.Phase.Ended() }

// A cancel has no field for a reason, so the leader gives its own after leaderName
// in the place of who asked. No token's name has a colon and a blank.
const (
	leaderName   = "titan"
	LeaderPrefix = leaderName + ": "
)

// Canceller returns who cancelled a job and, if that was the leader, why.
func (d *Detail) Canceller() (name, reason string) { return SplitCaller(d.CancelledBy) }

// SplitCaller takes the leader's reason, if there is one, off a caller's name.
func SplitCaller(by string) (name, reason string) {
	if reason, ok := strings.CutPrefix(by, LeaderPrefix); ok {
		return leaderName, reason
	}
	return by, ""
}
