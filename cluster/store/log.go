package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// epoch lets a monotonic instant be kept in an atomic integer.
	epoch = time.Now()
)

// checkedLog adds checksums and a watch on the disk to the bolt store.
type checkedLog struct {
	bolt  *raftboltdb.BoltStore
	hooks Hooks

	// appendingSince and failedAt are offsets from epoch, and zero when unset.
	appendingSince, failedAt atomic.Int64
	// cutBack is set between the removal of the log's end and the next append.
	cutBack atomic.Bool
}

func openLog(path string, readOnly bool, hooks Hooks) (*checkedLog, error) {
	bolt, err := raftboltdb.New(raftboltdb.Options{
		Path: path,
		BoltOptions: &bbolt.Options{
			ReadOnly: readOnly,
			// Without a timeout, a second process on the file waits for ever.
			Timeout: time.Second,
			// Compaction leaves a long list of free pages, which would be
			// written out with every append and searched linearly.
			NoFreelistSync: true,
			FreelistType:   bbolt.FreelistMapType,
			NoStatistics:   true,
		},
		MsgpackUseNewTimeFormat: true,
	})
	if err != nil {
		return nil, err
	}
	return &checkedLog{bolt: bolt, hooks: hooks}, nil
}

func checksum(head, body []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body))
}

func entryChecksum(entry *raft.Log) []byte {
	var head [17]byte
	binary.BigEndian.PutUint64(head[:], entry.Index)
	binary.BigEndian.PutUint64(head[8:], entry.Term)
	head[16] = byte(entry.Type)
	return checksum(head[:], entry.Data)
}

func (l *checkedLog) FirstIndex() (uint64, error) { return l.bolt.FirstIndex() }
func (l *checkedLog) LastIndex() (uint64, error)  { return l.bolt.LastIndex() }

func (l *checkedLog) GetLog(index uint64, entry *raft.Log) error {
	if err := l.bolt.GetLog(index, entry); err != nil {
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
	return l.bolt.StoreLogs(sealed)
}

// DeleteRange removes a conflicting end of the log. Raft calls it for nothing
// else, because Folder does the compaction.
func (l *checkedLog) DeleteRange(from, to uint64) error {
	l.cutBack.Store(true)
	return l.bolt.DeleteRange(from, to)
}

func (l *checkedLog) Set(key, value []byte) error {
	return l.bolt.Set(key, append(checksum(key, value), value...))
}

func (l *checkedLog) Get(key []byte) ([]byte, error) {
	stored, err := l.bolt.Get(key)
	if err != nil {
		return nil, err // unwrapped, since Raft compares its text
	}
	if len(stored) < crc32.Size || !bytes.Equal(stored[:crc32.Size], checksum(key, stored[crc32.Size:])) {
		return nil, fmt.Errorf("%s fails its checksum", key)
	}
	return stored[crc32.Size:], nil
}

func (l *checkedLog) SetUint64(key []byte, value uint64) error {
	return l.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

func (l *checkedLog) GetUint64(key []byte) (uint64, error) {
	value, err := l.Get(key)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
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
