package files

import (
	"maps"
	"sync"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/transfer"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/scheduler"
)

// overheadBytes is allowed beyond a limit, for manifests and indexes. A worker checks
// the limit itself before it uploads, so only one that does not is stopped here.
const overheadBytes = 128 << 20

// limit returns how much an owner may store. An upload has the default at least, so
// that a low limit on artifacts loses no log.
func (s *Server) limit(state *fsm.State, owner blob.Owner) int64 {
	limit := scheduler.MaxArtifactBytes(state, s.config.MaxArtifactBytes)
	if _, isAttempt := owner.Fence(); !isAttempt {
		return max(limit, scheduler.DefaultMaxArtifactBytes)
	}
	return limit
}

// usage counts what each open owner has stored through this server. The worker reports
// what it has stored through any, and the larger of the two is held to the limit.
type usage struct {
	mu    sync.Mutex
	bytes map[blob.Owner]int64
	// pruneAt is the number of owners at which the closed ones are next dropped.
	pruneAt int
}

func (u *usage) charge(state *fsm.State, r transfer.Request, limit int64) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.bytes == nil {
		u.bytes = map[blob.Owner]int64{}
	}
	if len(u.bytes) >= u.pruneAt {
		maps.DeleteFunc(u.bytes, func(owner blob.Owner, _ int64) bool { return !state.IsOpen(owner) })
		u.pruneAt = 2*len(u.bytes) + 64
	}
	if max(u.bytes[r.Blob.Owner], r.Stored) > limit+overheadBytes-r.Blob.Size {
		return refuse("an attempt's stored files are limited to %d bytes; the servers' --max-artifact-bytes sets that", limit)
	}
	u.bytes[r.Blob.Owner] += r.Blob.Size
	return nil
}

func (u *usage) refund(r transfer.Request) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if _, counted := u.bytes[r.Blob.Owner]; counted {
		u.bytes[r.Blob.Owner] -= r.Blob.Size
	}
}
