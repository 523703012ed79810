package session

import (
	"testing"
	"time"
)

func TestADrainWaitsForItsLogsWhileTheStoreTakesThem(t *testing.T) {
	leaves := func(r *rig) bool {
		up, _ := r.Flush()
		return up.Leaving
	}
	draining := func() *rig {
		r := newRig(t, 1)
		r.Drain(r.now)
		r.SetUnstored(100, r.now)
		if r.pass(24 * time.Second); leaves(r) || r.Done() {
			t.Fatal("it left its logs before the drain timeout")
		}
		return r
	}
	r := draining()
	if r.SetUnstored(0, r.now); !r.Pending() || !leaves(r) {
		t.Error("it stays although its logs are stored")
	}
	r = draining()
	for left := int64(90); left > 50; left -= 10 {
		r.SetUnstored(left, r.now)
		if r.pass(4 * time.Second); leaves(r) || r.Done() {
			t.Fatalf("it left with %d bytes to go, which were falling", left)
		}
	}
	if r.pass(time.Second); !leaves(r) {
		t.Error("it waits for a store that takes nothing")
	}
	if r.pass(leaveTimeout); !r.Done() {
		t.Error("it waits for a leader that does not answer")
	}
}
