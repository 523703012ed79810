package daemon

import "testing"

func TestTheCollectorGivesASmallBusyHeapRoomAndALargeOneLittle(t *testing.T) {
	for _, c := range []struct {
		mebibytes  uint64
		idle, busy int
	}{{2, 100, 400}, {16, 100, 200}, {100, 100, 100}, {384, 50, 50}, {640, 40, 40}, {100_000, 40, 40}} {
		if idle, busy := gcPercent(c.mebibytes<<20, false), gcPercent(c.mebibytes<<20, true); idle != c.idle || busy != c.busy {
			t.Errorf("%d MiB may grow by %d%% when idle and %d%% when busy, want %d%% and %d%%", c.mebibytes, idle, busy, c.idle, c.busy)
		}
	}
}
