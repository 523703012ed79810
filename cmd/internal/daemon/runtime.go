package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// TuneForWorker sets up Go's runtime for a process that is only a worker. What the
// environment has set stays, and jobs inherit neither setting.
func TuneForWorker() {
	if os.Getenv("GOMAXPROCS") == "" {
		// A fork holds one of these places until its program starts, and cores would stand idle.
		runtime.GOMAXPROCS(2 * runtime.GOMAXPROCS(0))
	}
	if os.Getenv("GOGC") == "" {
		// A worker keeps a few megabytes, so the default would collect every few hundred jobs.
		// While it moves files it keeps far more, which must not grow fivefold.
		debug.SetGCPercent(400)
		paceAfterCollection(func(time.Time) bool { return true })
	}
}

// TuneForServer fits the collector to the heap after each collection, for as long
// as the process lives, unless the environment sets GOGC.
func TuneForServer() {
	if os.Getenv("GOGC") == "" {
		started := time.Now()
		// Starting up makes garbage too, which an idle server would then keep.
		paceAfterCollection(func(last time.Time) bool {
			return time.Since(last) < 2*time.Second && time.Since(started) > time.Second
		})
	}
}

// paceAfterCollection tells busy when the collection before was.
func paceAfterCollection(busy func(last time.Time) bool) {
	last := time.Now()
	runtime.AddCleanup(new(*int), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(live[0].Value.Uint64(), busy(last)))
		paceAfterCollection(busy)
	}, struct{}{})
}

// gcPercent says how far the heap may grow before the next collection. Go's 100
// collects a small heap many times a second, and doubles a large one's memory.
func gcPercent(live uint64, busy bool) int {
	const floor, plenty = 32 << 20, 192 << 20
	room := max(min(live, plenty), live*2/5)
	if busy {
		room = max(room, min(4*live, floor))
	}
	return int(100 * room / max(live, 1)) //nolint:gosec // at most 400
}
