package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// database is the bolt file. Its methods keep named values, each with a checksum.
type database struct{ bolt *raftboltdb.BoltStore }

func openDatabase(data string, readOnly bool) (*database, error) {
	bolt, err := raftboltdb.New(raftboltdb.Options{
		Path: filepath.Join(data, logName),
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
	return &database{bolt: bolt}, nil
}

func checksum(head, body []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body))
}

func (d *database) Set(key, value []byte) error {
	return d.bolt.Set(key, append(checksum(key, value), value...))
}

func (d *database) Get(key []byte) ([]byte, error) {
	stored, err := d.bolt.Get(key)
	if err != nil {
		return nil, err // unwrapped, since Raft compares its text
	}
	if len(stored) < crc32.Size || !bytes.Equal(stored[:crc32.Size], checksum(key, stored[crc32.Size:])) {
		return nil, fmt.Errorf("%s fails its checksum", key)
	}
	return stored[crc32.Size:], nil
}

func (d *database) SetUint64(key []byte, value uint64) error {
	return d.Set(key, binary.BigEndian.AppendUint64(nil, value))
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
	return d.Set(key, data)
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
