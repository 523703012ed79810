package store

import (
	"bytes"
	"encoding/binary"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

// entryCodec is the one that Raft uses on the network. Entries are keyed by their
// index, in big-endian order.
var entryCodec = &codec.MsgpackHandle{}

func putEntries(tx *bbolt.Tx, entries []*raft.Log) error {
	bucket := tx.Bucket(entriesBucket)
	for _, entry := range entries {
		var encoded []byte
		if err := codec.NewEncoderBytes(&encoded, entryCodec).Encode(entry); err != nil {
			return err
		}
		if err := bucket.Put(encodeUint64(entry.Index), encoded); err != nil {
			return err
		}
	}
	return nil
}

// deleteEntries removes those from one index to another, inclusive.
func deleteEntries(tx *bbolt.Tx, from, to uint64) error {
	// A cursor that deletes from a page which the transaction has changed skips
	// the next key, so the keys are gathered first.
	var keys [][]byte
	bucket := tx.Bucket(entriesBucket)
	cursor := bucket.Cursor()
	for key, _ := cursor.Seek(encodeUint64(from)); key != nil && binary.BigEndian.Uint64(key) <= to; key, _ = cursor.Next() {
		keys = append(keys, key)
	}
	for _, key := range keys {
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) getEntry(index uint64, entry *raft.Log) error {
	return d.bolt.View(func(tx *bbolt.Tx) error {
		encoded := tx.Bucket(entriesBucket).Get(encodeUint64(index))
		if encoded == nil {
			return raft.ErrLogNotFound
		}
		// Through a reader, so that the entry keeps none of bolt's memory.
		return codec.NewDecoder(bytes.NewReader(encoded), entryCodec).Decode(entry)
	})
}

// indexAt returns the index of the entry that a cursor moves to, or zero.
func (d *database) indexAt(move func(*bbolt.Cursor) (key, value []byte)) (index uint64, err error) {
	err = d.bolt.View(func(tx *bbolt.Tx) error {
		if key, _ := move(tx.Bucket(entriesBucket).Cursor()); key != nil {
			index = binary.BigEndian.Uint64(key)
		}
		return nil
	})
	return index, err
}
