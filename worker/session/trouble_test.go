package session

import (
	"testing"

	"github.com/titan/titan/rpc/wire"
)

func TestTroubleStartsNothingAndPacesALeaderThatGoesOnAssigning(t *testing.T) {
	r, full := newRig(t, 1), wire.Trouble{Cause: wire.CauseDiskFull, Reason: "full"}
	r.assign(wire.Assignment{Fence: 1}, wire.Assignment{Fence: 2})
	r.SetTrouble(new(full), r.now)
	r.expect("start 1 in 0, 2 drained unstarted")

	r.assign(wire.Assignment{Fence: 3}, wire.Assignment{Fence: 4, Port: 80})
	r.expect("")
	r.SetTrouble(new(full), r.now)
	r.expect("3 drained unstarted, 4 drained unstarted")
	if r.SetTrouble(new(full), r.now); r.Pending() {
		t.Error("the same trouble is news")
	}
	if up, _ := r.Flush(); up.Trouble == nil || *up.Trouble != full {
		t.Errorf("a heartbeat carries %v", up.Trouble)
	}

	r.assign(wire.Assignment{Fence: 5, Port: 80})
	r.SetTrouble(nil, r.now)
	if up, news := r.Flush(); !news || up.Trouble != nil {
		t.Errorf("the end of the trouble: %v, news: %t", up.Trouble, news)
	}
	r.expect("start 5 in 1")
}
