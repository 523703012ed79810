package storesim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/store"
)

// The keys under which Raft keeps its term and its vote.
var (
	termKey      = []byte("CurrentTerm")
	voteTermKey  = []byte("LastVoteTerm")
	candidateKey = []byte("LastVoteCand")
)

// entry stands for a log entry, or for the snapshot that ends with it.
type entry struct {
	Index, Term uint64
	Size        int
}

// data differs from entry to entry, so that one cannot pass for another.
func (e entry) data() []byte {
	unit := fmt.Appendf(nil, "%d@%d;", e.Index, e.Term)
	return bytes.Repeat(unit, e.Size/len(unit)+1)[:e.Size]
}

type vote struct {
	Term      uint64
	Candidate string
}

// content is all that a server must not forget.
type content struct {
	Identity store.Identity
	Term     uint64
	Vote     vote
	Snapshot entry
	// Log holds the entries after the snapshot.
	Log []entry
}

func (c content) last() entry {
	if len(c.Log) == 0 {
		return c.Snapshot
	}
	return c.Log[len(c.Log)-1]
}

func (c content) equal(other content) bool {
	return c.Identity == other.Identity && c.Term == other.Term && c.Vote == other.Vote && c.Snapshot == other.Snapshot && slices.Equal(c.Log, other.Log)
}

// withSnapshot keeps the entries after a snapshot only if the log leads up to it.
func (c content) withSnapshot(s entry) content {
	at := slices.IndexFunc(c.Log, func(e entry) bool { return e.Index == s.Index && e.Term == s.Term })
	if c.Snapshot = s; at < 0 {
		c.Log = nil
	} else {
		c.Log = c.Log[at+1:]
	}
	return c
}

// read returns what a folder serves.
func read(f *store.Folder) (c content, err error) {
	c.Identity = f.Identity()
	var errs [3]error
	var candidate []byte
	c.Term, errs[0] = f.Stable().GetUint64(termKey)
	c.Vote.Term, errs[1] = f.Stable().GetUint64(voteTermKey)
	candidate, errs[2] = f.Stable().Get(candidateKey)
	if c.Vote.Candidate, err = string(candidate), errors.Join(errs[:]...); err != nil {
		return c, err
	}
	if c.Snapshot, err = readSnapshot(f); err != nil {
		return c, err
	}
	c.Log, err = readLog(f, c.Snapshot.Index)
	return c, err
}

func readSnapshot(f *store.Folder) (entry, error) {
	list, err := f.Snapshots().List()
	if err != nil || len(list) == 0 {
		return entry{}, err
	}
	meta, file, err := f.Snapshots().Open(list[0].ID)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	s := entry{meta.Index, meta.Term, len(data)}
	if err == nil && !bytes.Equal(data, s.data()) {
		err = fmt.Errorf("snapshot %s has other content", meta.ID)
	}
	return s, err
}

// readLog goes on until an entry is missing, as Raft asks for some past the end.
func readLog(f *store.Folder, after uint64) (log []entry, err error) {
	for index := after + 1; ; index++ {
		var stored raft.Log
		if err := f.Logs().GetLog(index, &stored); errors.Is(err, raft.ErrLogNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		e := entry{index, stored.Term, len(stored.Data)}
		if !bytes.Equal(stored.Data, e.data()) {
			return nil, fmt.Errorf("entry %d has other content", index)
		}
		log = append(log, e)
	}
	last, err := f.Logs().LastIndex()
	if end := after + uint64(len(log)); err == nil && max(last, after) != end {
		err = fmt.Errorf("the last index is %d, and the entries end at %d", last, end)
	}
	return log, err
}
