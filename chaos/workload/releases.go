package workload

import (
	"context"
	"slices"

	"github.com/titan/titan/chaos/lab"
)

// What clients leave out of a run with both releases, since the first lacks it or is known to fail at it.
const (
	// deletedRuns use a route that it does not have.
	deletedRuns = "deleted-runs"
	// waitingReads can be stale on a deposed leader. Those that only wait for a run to end remain.
	waitingReads = "waiting-reads"
	// heldWrites get past a revocation that falls between their headers and their body.
	heldWrites = "held-writes"
	// secretOutputs are shown unmasked.
	secretOutputs = "secret-outputs"
)

// LeftOutWhenMixed names them, for Config.LeftOut.
func LeftOutWhenMixed() []string {
	return []string{deletedRuns, waitingReads, heldWrites, secretOutputs}
}

func (w *Workload) does(part string) bool { return !slices.Contains(w.LeftOut, part) }

// awaitFormat2 reports whether the cluster came to store files before ctx ended.
func (w *Workload) awaitFormat2(ctx context.Context) bool {
	for !w.Lab.StoresFiles() {
		if !lab.Sleep(ctx, pollPause) {
			return false
		}
	}
	return true
}
