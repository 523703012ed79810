package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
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
		debug.SetGCPercent(400)
	}
}
