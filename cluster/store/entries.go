package store

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"github.com/vmihailenco/msgpack/v5"
	"go.etcd.io/bbolt"
)

// maxJournalledBytes is the size from which an append goes straight to bolt,
// because writing it twice would cost more than the second sync.
const maxJournalledBytes = 128 << 10

var generationKey = []byte("titan.journal")

// entryLog keeps the entries of the log. A transaction in bolt takes two syncs and
// several scattered pages, so the newest entries are in the journal instead, at
// one sync each, and move to bolt together when that is full.
//
// Invariant: the log is bolt's entries followed by the whole records of the
// journal's present generation, and only an append that was synced is read back.
// The transaction that takes those records also raises the generation, and comes
// before any other change to the end of the log. So a record, even one whose write
// failed, can never come back over a later entry.
type entryLog struct {
	db *database
	// recent holds the journal's entries, which are consecutive.
	recent atomic.Pointer[[]*raft.Log]
	// readable bounds the log once a write has left its end in doubt.
	readable atomic.Uint64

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
	l.readable.Store(math.MaxUint64)
	return l, nil
}

func (l *entryLog) close() error { return errors.Join(l.journal.file.Close(), l.db.bolt.Close()) }

// The readers look at recent first, since an entry leaves it only once it is in bolt.

func (l *entryLog) FirstIndex() (uint64, error) {
	recent := *l.recent.Load()
	first, err := l.db.indexAt((*bbolt.Cursor).First)
	if first == 0 && len(recent) > 0 {
		first = recent[0].Index
	}
	return first, err
}

func (l *entryLog) LastIndex() (last uint64, err error) {
	if recent := *l.recent.Load(); len(recent) > 0 {
		last = recent[len(recent)-1].Index
	} else {
		last, err = l.db.indexAt((*bbolt.Cursor).Last)
	}
	return min(last, l.readable.Load()), err
}

func (l *entryLog) get(index uint64, entry *raft.Log) error {
	if index > l.readable.Load() {
		return raft.ErrLogNotFound
	}
	if recent := *l.recent.Load(); len(recent) > 0 && index >= recent[0].Index && index-recent[0].Index < uint64(len(recent)) {
		*entry = *recent[index-recent[0].Index]
		return nil
	}
	return l.db.getEntry(index, entry)
}

// DataBytes returns the size of the entries' commands.
func DataBytes(entries []*raft.Log) (size int) {
	for _, entry := range entries {
		size += len(entry.Data)
	}
	return size
}

// add writes consecutive entries that come after all in the log, and keeps them.
func (l *entryLog) add(entries []*raft.Log) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.db.health.halted(); err != nil {
		return err
	}
	if DataBytes(entries) < maxJournalledBytes {
		record, err := msgpack.Marshal(entries)
		if err != nil {
			return err
		}
		recent := *l.recent.Load()
		if l.journal.fits(record) && (len(recent) == 0 || entries[0].Index == recent[len(recent)-1].Index+1) {
			if err := l.journal.write(record); err != nil {
				return err
			}
			l.recent.Store(new(append(recent, entries...)))
			return nil
		}
	}
	return l.changeEnd(entries[0].Index, func(tx *bbolt.Tx) error { return putEntries(tx, entries) })
}

// cut deletes the entries from an index to the end.
func (l *entryLog) cut(from uint64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.changeEnd(from, func(tx *bbolt.Tx) error { return deleteEntries(tx, from, math.MaxUint64) })
}

// trim deletes the entries before an index.
func (l *entryLog) trim(before uint64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	remove := func(tx *bbolt.Tx) error { return deleteEntries(tx, 0, before-1) }
	if recent := *l.recent.Load(); len(recent) > 0 && before <= recent[0].Index {
		return l.db.update(remove)
	}
	return l.checkpoint(remove)
}

// changeEnd is checkpoint, for a change to the entries from an index on.
func (l *entryLog) changeEnd(from uint64, change func(*bbolt.Tx) error) error {
	err := l.checkpoint(change)
	if err != nil && l.db.health.halted() != nil {
		l.readable.Store(min(from-1, l.readable.Load()))
	}
	return err
}

// checkpoint moves the journal's entries to bolt, starts its next generation and
// makes a change, all in one transaction.
func (l *entryLog) checkpoint(change func(*bbolt.Tx) error) error {
	j := l.journal
	err := l.db.update(func(tx *bbolt.Tx) error {
		return errors.Join(putEntries(tx, *l.recent.Load()), putValue(tx, generationKey, encodeUint64(j.generation+1)), change(tx))
	})
	if err != nil {
		return err
	}
	j.generation, j.next = j.generation+1, 0
	l.recent.Store(new([]*raft.Log))
	return nil
}
