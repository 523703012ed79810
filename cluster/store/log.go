package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// checkedLog is the raft.LogStore. It adds checksums, and a watch on the disk, to the entries.
type checkedLog struct {
	*entryLog
	health *health
	// cutBack is set between the removal of the log's end and the next append.
	cutBack atomic.Bool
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
		l.health.halt(err)
		return err
	}
	entry.Extensions = nil
	return nil
}

func (l *checkedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *checkedLog) StoreLogs(entries []*raft.Log) error {
	began, done := time.Now(), l.health.writing()
	err := l.append(entries)
	done()
	l.health.noteLog(err)
	if after := l.health.hooks.AfterAppend; after != nil {
		after(entries, time.Since(began).Seconds(), err)
	}
	if l.cutBack.Swap(false) && err != nil {
		// Raft corrects its idea of the last index only after this append,
		// and would go on vouching for entries that are gone.
		l.health.halt(fmt.Errorf("replace the end of the log: %w", err))
	}
	return err
}

func (l *checkedLog) append(entries []*raft.Log) error {
	if before := l.health.hooks.BeforeAppend; before != nil {
		if err := before(entries); err != nil {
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
	if from > to {
		return nil
	}
	defer l.health.writing()()
	if err := l.cut(from); err != nil {
		l.health.noteLog(err)
		return err
	}
	l.cutBack.Store(true)
	return nil
}
