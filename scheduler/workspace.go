package scheduler

import (
	"time"

	"github.com/titan/titan/spec"
)

// WorkspaceReleased reports whether workers may have removed the workspace of a
// run that is in a state, and has ended so long ago if it has.
func WorkspaceReleased(state spec.RunState, sinceEnd time.Duration) bool {
	return state == spec.RunCompleted || state.Ended() && sinceEnd >= keepWorkspace
}
