package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// epoch lets a monotonic instant be kept in an atomic integer.
var epoch = time.Now()

// checkedLog adds checksums and a watch on the disk to the entries.
type checkedLog struct {
	*entryLog
	hooks Hooks

	// appendingSince and failedAt are offsets from epoch, and zero when unset.
	appendingSince, failedAt atomic.Int64
	// cutBack is set between the removal of the log's end and the next append.
	cutBack atomic.Bool
}

// openLog opens the files of a server's data, and changes neither.
func openLog(data string, readOnly bool, hooks Hooks) (*checkedLog, error) {
	db, err := openDatabase(data, readOnly)
	if err != nil {
		return nil, err
	}
	entries, err := openEntries(data, db)
	if err != nil {
		return nil, errors.Join(err, db.bolt.Close())
	}
	return &checkedLog{entryLog: entries, hooks: hooks}, nil
}

func entryChecksum(entry *raft.Log) []byte {
	var head [17]byte
	binary.BigEndian.PutUint64(head[:], entry.Index)
	binary.BigEndian.PutUint64(head[8:], entry.Term)
	head[16] = byte(entry.Type)
	return checksum(head[:], entry.Data)
}

func (l *checkedLog) GetLog(index uint64, entry *raft.Log) error {
	if err := l.get(index, entry); err != nil {
		return err
	}
	if entry.Index != index || !bytes.Equal(entry.Extensions, entryChecksum(entry)) {
		err := fmt.Errorf("log entry %d fails its checksum", index)
		l.fatal(err)
		return err
	}
	entry.Extensions = nil
	return nil
}

func (l *checkedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *checkedLog) StoreLogs(entries []*raft.Log) error {
	began := time.Since(epoch)
	l.appendingSince.Store(int64(began))
	err := l.append(entries)
	l.appendingSince.Store(0)
	ended := time.Since(epoch)
	if l.hooks.AfterAppend != nil {
		l.hooks.AfterAppend(entries, (ended - began).Seconds(), err)
	}
	cutBack := l.cutBack.Swap(false)
	if err != nil {
		l.failedAt.Store(int64(ended))
		if cutBack {
			// Raft corrects its idea of the last index only after this append,
			// and would go on vouching for entries that are gone.
			l.fatal(fmt.Errorf("replace the end of the log: %w", err))
		}
	}
	return err
}

func (l *checkedLog) append(entries []*raft.Log) error {
	if l.hooks.BeforeAppend != nil {
		if err := l.hooks.BeforeAppend(entries); err != nil {
			return err
		}
	}
	// Raft goes on using the entries that it passes.
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		copied := *entry
		copied.Extensions = entryChecksum(entry)
		sealed[i] = &copied
	}
	return l.add(sealed)
}

// DeleteRange removes a conflicting end of the log. Raft calls it for nothing
// else, because Folder does the compaction.
func (l *checkedLog) DeleteRange(from, to uint64) error {
	l.cutBack.Store(true)
	return l.remove(from, to)
}

func (l *checkedLog) fatal(err error) {
	if l.hooks.Fatal != nil {
		l.hooks.Fatal(err)
	}
}

// Stalled returns how long the append in progress has taken, or zero.
func (f *Folder) Stalled() time.Duration {
	if since := f.log.appendingSince.Load(); since != 0 {
		return time.Since(epoch) - time.Duration(since)
	}
	return 0
}

// SinceFailure returns how long ago an append last failed, or for ever.
func (f *Folder) SinceFailure() time.Duration {
	if at := f.log.failedAt.Load(); at != 0 {
		return time.Since(epoch) - time.Duration(at)
	}
	return math.MaxInt64
}
