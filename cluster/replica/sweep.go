package replica

import (
	"cmp"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
)

const (
	// firstFormat is the format that brought stored files.
	firstFormat = 2
	// firstSweep comes early, for a server that is restarted often.
	firstSweep = time.Minute
	// sweepPause is the least time between sweeps, which a full disk asks for.
	sweepPause = 5 * time.Second
)

func (s *Store) keepSweeping() {
	pause := min(sweepPause, s.config.SweepEvery)
	for wait := min(firstSweep, s.config.SweepEvery); s.sleep(pause, nil) && s.sleep(wait-pause, s.sweepSoon); wait = s.config.SweepEvery {
		if s.config.Format() < firstFormat {
			continue
		}
		if err := s.sweep(); err != nil {
			s.config.Logger.Warn("cannot remove the stored files that nothing refers to", "error", err)
		}
	}
}

// sweep removes this server's garbage. Its scans also notice the copies that have gone
// missing, which the next pass then fetches.
func (s *Store) sweep() (failure error) {
	for shard := 0; shard < disk.Shards && s.ctx.Err() == nil; shard++ {
		found, err := s.disk.Scan(shard)
		for _, key := range found.Damaged {
			found.Blobs = append(found.Blobs, blob.Info{Key: key})
		}
		for _, info := range found.Blobs {
			if s.keeps(info.Key.Owner) {
				continue
			}
			if failed := s.disk.Delete(s.ctx, info.Key); failed != nil {
				err = failed
			} else {
				s.metrics.collected.Add(float64(info.Size))
			}
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}
