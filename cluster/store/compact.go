package store

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hashicorp/raft"
)

// compactStep is how many entries one transaction removes. Appends wait for it.
const compactStep = 256

var markKey = []byte("titan.snapshot")

// mark is the log's record of the snapshot that it depends on. Raft passes over
// a snapshot that is missing or unreadable, and does not checksum its metadata.
type mark struct {
	Index    uint64 `json:"index"`
	Checksum []byte `json:"checksum"`
}

func markOf(s *raft.SnapshotMeta) mark {
	head := fmt.Appendf(nil, "%d %d %d %d %d", s.Version, s.Index, s.Term, s.ConfigurationIndex, s.Size)
	return mark{Index: s.Index, Checksum: checksum(head, raft.EncodeConfiguration(s.Configuration))}
}

// latest returns the newest snapshot, or one with index zero.
func latest(snapshots raft.SnapshotStore) (*raft.SnapshotMeta, error) {
	list, err := snapshots.List()
	if err != nil || len(list) == 0 {
		return &raft.SnapshotMeta{}, err
	}
	return list[0], nil
}

func (f *Folder) verifySnapshot(data string) (*raft.SnapshotMeta, error) {
	var err error
	if f.snapshots, err = openSnapshots(data, &f.health); err != nil {
		return nil, writeError{err}
	}
	snapshot, err := latest(f.snapshots)
	if err != nil {
		return nil, err
	}
	var want mark
	if err := f.log.db.getJSON(markKey, &want); err != nil {
		return nil, err
	}
	switch {
	case snapshot.Index < want.Index:
		return nil, fmt.Errorf("the snapshot of entry %d is missing or unreadable", want.Index)
	case snapshot.Index == 0:
		return snapshot, nil
	case !strings.HasPrefix(snapshot.ID, fmt.Sprintf("%d-%d-", snapshot.Term, snapshot.Index)),
		snapshot.Index == want.Index && !bytes.Equal(markOf(snapshot).Checksum, want.Checksum):
		return nil, fmt.Errorf("the description of snapshot %s fails its checksum", snapshot.ID)
	}
	if err := f.snapshots.check(snapshot.ID); err != nil {
		return nil, fmt.Errorf("snapshot %s: %w", snapshot.ID, err)
	}
	return snapshot, nil
}

// tidy finishes what a crash may have interrupted.
func (f *Folder) tidy() error {
	// An earlier process may have died before it had synced what it renamed. The first release
	// never synced the folder's own name.
	data := filepath.Join(f.dir, dataName)
	err := errors.Join(syncPath(f.snapshots.dir), syncPath(data), syncUpwards(f.dir))
	if err == nil {
		err = f.Compact(0)
	}
	if err == nil {
		err = f.snapshots.removeAllBut(f.Snapshot().ID)
	}
	if s := f.Snapshot(); err == nil && s.Index > 0 && !f.Holds(s.Index, s.Term) {
		// The rest goes at once, since a log that starts past the snapshot is damage.
		if err = f.trim(s.Index); err == nil {
			err = f.log.cut(s.Index)
		}
		if err == nil {
			err = f.log.add([]*raft.Log{sealedAnchor(s)})
		}
	}
	if err != nil {
		return writeError{err}
	}
	return nil
}

// Anchor returns an entry that stands in the log for the last one in a snapshot.
// It must be the log's first: Raft sends an entry only with the one before it,
// so an anchor is compared with, but never sent.
func Anchor(s *raft.SnapshotMeta) *raft.Log {
	return &raft.Log{Index: s.Index, Term: s.Term, Type: raft.LogNoop}
}

func sealedAnchor(s *raft.SnapshotMeta) *raft.Log {
	anchor := Anchor(s)
	anchor.Extensions = entryChecksum(anchor)
	return anchor
}

// Snapshot describes the latest snapshot as of the last Compact or Supersede.
// Its index is zero if there is none.
func (f *Folder) Snapshot() *raft.SnapshotMeta { return f.snapshot.Load() }

// Holds reports whether the log has an entry of that index and term.
func (f *Folder) Holds(index, term uint64) bool {
	var entry raft.Log
	return f.cache.GetLog(index, &entry) == nil && entry.Term == term
}

// Compact takes note of the latest snapshot and removes the entries before
// index, or before the snapshot's last if that is earlier.
func (f *Folder) Compact(index uint64) error {
	f.trimMu.Lock()
	defer f.trimMu.Unlock()
	snapshot, err := latest(f.snapshots)
	if err != nil {
		return err
	}
	var marked mark
	if err := f.log.db.getJSON(markKey, &marked); err != nil {
		return err
	}
	if current := markOf(snapshot); !bytes.Equal(marked.Checksum, current.Checksum) || marked.Index != current.Index {
		if err := f.log.db.setJSON(markKey, current); err != nil {
			return err
		}
	}
	f.snapshot.Store(snapshot)
	return f.trim(min(index, snapshot.Index))
}

// Supersede removes every entry before the last in a snapshot that was just
// received. Some may never have been committed, and must not be passed on.
func (f *Folder) Supersede() error {
	if err := f.Compact(^uint64(0)); err != nil {
		return err
	}
	// An empty range, to make the cache forget them too.
	return f.cache.DeleteRange(1, 0)
}

// trim goes around the cache, which would drop its recent entries as well.
func (f *Folder) trim(before uint64) error {
	for {
		first, err := f.log.FirstIndex()
		if err != nil || first == 0 || first >= before {
			return err
		}
		if err := f.log.trim(min(first+compactStep, before)); err != nil {
			return err
		}
	}
}
