package replica

import (
	"errors"

	"github.com/titan/titan/blob"
)

// Files can move from the disks to a bucket, and back. Two rules keep that from losing any:
//
//   - A copy counts for a write only if the disks still take writes once it is synced, and
//     a move lists only servers that know of it. So it finds every acknowledged blob.
//   - A server neither counts a copy nor frees its disk while it replays its log, since
//     its state is then older than one that it has acted on.

var (
	errReplaying = errors.New("this server is still catching up with the log")
	errInBucket  = errors.New("new stored files go to a bucket, as far as this server knows")
	errUnaware   = errors.New("it has not heard yet that stored files are being moved")
	errMovedOn   = errors.New("it knows of a move of stored files that this server has yet to hear of")
)

func (s *Store) replayed() bool { return s.config.Replayed == nil || s.config.Replayed() }

func (s *Store) takesWrites() error {
	switch {
	case !s.replayed():
		return errReplaying
	case !s.config.State().Storage().Place.IsDisks():
		return errInBucket
	}
	return nil
}

// vacated reports whether every file has gone to a bucket.
func (s *Store) vacated() bool { return s.replayed() && !s.config.State().Storage().UsesDisks() }

// keeps reports whether this server's disk should hold an owner's blobs. It decides
// both what is fetched and what is swept.
func (s *Store) keeps(owner blob.Owner) bool {
	return s.config.State().KeepsFiles(owner) && !s.vacated()
}

// leaveOutUnaware drops the servers that have not applied the change of place with a serial.
func (v *survey) leaveOutUnaware(serial uint64) {
	for i := range v.answering() {
		if v.folders[i].Place < serial {
			v.folders[i].err = errUnaware
		}
	}
}
