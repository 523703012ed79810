package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"github.com/vmihailenco/msgpack/v5"
)

// maxJournalledBytes is the size from which an append goes straight to bolt,
// because writing it twice would cost more than the second sync.
const maxJournalledBytes = 128 << 10

var generationKey = []byte("titan.journal")

// entryLog keeps the entries of the log. A transaction in bolt takes two syncs and
// several scattered pages, so the newest entries are in the journal instead, at
// one sync each, and move to bolt together when that is full.
type entryLog struct {
	db *database
	// recent holds the journal's entries, which are consecutive.
	recent atomic.Pointer[[]*raft.Log]

	writing sync.Mutex
	journal *journal
}

func openEntries(data string, db *database) (*entryLog, error) {
	generation, err := db.GetUint64(generationKey)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", generationKey, err)
	}
	journal, recent, err := openJournal(filepath.Join(data, journalName), generation)
	if err != nil {
		return nil, err
	}
	l := &entryLog{db: db, journal: journal}
	l.recent.Store(&recent)
	return l, nil
}

func (l *entryLog) close() error { return errors.Join(l.journal.file.Close(), l.db.bolt.Close()) }

// The readers look at recent first, since an entry leaves it only once it is in bolt.

func (l *entryLog) FirstIndex() (uint64, error) {
	recent := *l.recent.Load()
	first, err := l.db.bolt.FirstIndex()
	if first == 0 && len(recent) > 0 {
		first = recent[0].Index
	}
	return first, err
}

func (l *entryLog) LastIndex() (uint64, error) {
	if recent := *l.recent.Load(); len(recent) > 0 {
		return recent[len(recent)-1].Index, nil
	}
	return l.db.bolt.LastIndex()
}

func (l *entryLog) get(index uint64, entry *raft.Log) error {
	if recent := *l.recent.Load(); len(recent) > 0 && index >= recent[0].Index && index-recent[0].Index < uint64(len(recent)) {
		*entry = *recent[index-recent[0].Index]
		return nil
	}
	return l.db.bolt.GetLog(index, entry)
}

// add writes consecutive entries that come after all in the log, and keeps them.
func (l *entryLog) add(entries []*raft.Log) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	size := 0
	for _, entry := range entries {
		size += len(entry.Data)
	}
	if size >= maxJournalledBytes {
		if err := l.checkpoint(); err != nil {
			return err
		}
		return l.db.bolt.StoreLogs(entries)
	}
	record, err := msgpack.Marshal(entries)
	if err != nil {
		return err
	}
	recent := *l.recent.Load()
	if !l.journal.fits(record) || len(recent) > 0 && entries[0].Index != recent[len(recent)-1].Index+1 {
		if err := l.checkpoint(); err != nil {
			return err
		}
		recent = nil
	}
	if err := l.journal.write(record); err != nil {
		return err
	}
	l.recent.Store(new(append(recent, entries...)))
	return nil
}

// remove deletes the entries from one index to another, inclusive.
func (l *entryLog) remove(from, to uint64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if recent := *l.recent.Load(); len(recent) == 0 || to >= recent[0].Index {
		if err := l.checkpoint(); err != nil {
			return err
		}
	}
	return l.db.bolt.DeleteRange(from, to)
}

// checkpoint moves the journal's entries to bolt, and starts its next generation.
// After a crash between the two they are in both, and are moved again.
func (l *entryLog) checkpoint() error {
	j := l.journal
	if j.next == 0 {
		return nil
	}
	// A write that fails below may have taken effect all the same.
	j.shut()
	if recent := *l.recent.Load(); len(recent) > 0 {
		if err := l.db.bolt.StoreLogs(recent); err != nil {
			return err
		}
	}
	if err := l.db.SetUint64(generationKey, j.generation+1); err != nil {
		return err
	}
	j.generation, j.next = j.generation+1, 0
	l.recent.Store(new([]*raft.Log))
	return nil
}
