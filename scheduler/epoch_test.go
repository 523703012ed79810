package scheduler

import (
	"testing"
	"time"
)

func TestAnEpochLastsItsLengthWhateverHappensToTheLeader(t *testing.T) {
	r := newHarness(t, Config{EpochLength: time.Minute})
	r.advance(61 * time.Second)
	r.equal("the epoch after a minute", r.state.Epoch, "1")
	r.advance(50 * time.Second)
	r.failover()
	r.advance(5 * time.Second)
	r.equal("the epoch after an election", r.state.Epoch, "1")
	r.failover()
	r.advance(6 * time.Second)
	r.equal("the epoch after a minute of short terms", r.state.Epoch, "2")
	r.jump(time.Hour)
	r.settle()
	r.equal("the epoch after a long pause", r.state.Epoch, "3")

	old := newHarness(t, Config{EpochLength: time.Minute, InitialFormat: func() int { return 1 }})
	old.advance(2 * time.Minute)
	old.equal("the epoch in format 1", old.state.Epoch, "0")
}
