package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"sync"
	"time"

	"go.etcd.io/bbolt"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// The buckets are those of hashicorp/raft-boltdb, which has no way to write two
// things in one transaction or to tell how a failed one ended.
var (
	entriesBucket = []byte("logs")
	valuesBucket  = []byte("conf")
)

// errNotFound has the text that Raft compares errors with.
var errNotFound = errors.New("not found")

// database is the bolt file. Its methods keep named values, each with a checksum.
//
// Invariant: a transaction that failed has changed nothing, or the folder has
// halted. Bolt alone does not give that. If the sync of a transaction's header
// fails, bolt reports the error and then reads that header from the system's
// cache, so it serves and builds on what a power cut would undo.
type database struct {
	bolt   *bbolt.DB
	health *health
	// writing keeps the next transaction out until the last one's outcome is known.
	writing sync.Mutex
}

func openDatabase(data string, readOnly bool, health *health) (*database, error) {
	bolt, err := bbolt.Open(filepath.Join(data, logName), 0o600, &bbolt.Options{
		ReadOnly: readOnly,
		// Without a timeout, a second process on the file waits for ever.
		Timeout: time.Second,
		// Compaction leaves a long list of free pages, which would be
		// written out with every append and searched linearly.
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
		NoStatistics:   true,
	})
	if err != nil {
		return nil, err
	}
	d := &database{bolt: bolt, health: health}
	if readOnly {
		return d, nil
	}
	// Even where the buckets exist this writes a header, and so makes the last
	// transaction of an earlier process last, whatever became of its sync.
	err = d.update(func(tx *bbolt.Tx) error {
		_, errEntries := tx.CreateBucketIfNotExists(entriesBucket)
		_, errValues := tx.CreateBucketIfNotExists(valuesBucket)
		return errors.Join(errEntries, errValues)
	})
	if err != nil {
		return nil, errors.Join(err, bolt.Close())
	}
	return d, nil
}

// update commits a change, and halts the folder if the outcome is unknown.
func (d *database) update(change func(*bbolt.Tx) error) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	if err := d.health.halted(); err != nil {
		return err
	}
	var written, visible int
	err := d.bolt.Update(func(tx *bbolt.Tx) error {
		written = tx.ID()
		return change(tx)
	})
	if err == nil {
		return nil
	}
	errView := d.bolt.View(func(tx *bbolt.Tx) error {
		visible = tx.ID()
		return nil
	})
	if errView != nil || visible >= written {
		d.health.halt(fmt.Errorf("a write to %s may or may not have reached the disk: %w", logName, err))
	}
	return err
}

func checksum(head, body []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body))
}

func putValue(tx *bbolt.Tx, key, value []byte) error {
	return tx.Bucket(valuesBucket).Put(key, append(checksum(key, value), value...))
}

func encodeUint64(value uint64) []byte { return binary.BigEndian.AppendUint64(nil, value) }

func (d *database) set(key, value []byte) error {
	return d.update(func(tx *bbolt.Tx) error { return putValue(tx, key, value) })
}

func (d *database) Get(key []byte) (value []byte, err error) {
	err = d.bolt.View(func(tx *bbolt.Tx) error {
		stored := tx.Bucket(valuesBucket).Get(key)
		if stored == nil {
			return errNotFound
		}
		if len(stored) < crc32.Size || !bytes.Equal(stored[:crc32.Size], checksum(key, stored[crc32.Size:])) {
			return fmt.Errorf("%s fails its checksum", key)
		}
		value = bytes.Clone(stored[crc32.Size:])
		return d.health.halted()
	})
	return value, err
}

func (d *database) GetUint64(key []byte) (uint64, error) {
	value, err := d.Get(key)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

func (d *database) setJSON(key []byte, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return d.set(key, data)
}

func (d *database) getJSON(key []byte, v any) error {
	data, err := d.Get(key)
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	return nil
}
