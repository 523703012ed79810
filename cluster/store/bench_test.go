package store

import (
	"testing"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

// BenchmarkJournal is a small append through the journal, its moves to bolt
// included, beside one straight to bolt.
func BenchmarkJournal(b *testing.B) {
	for name, write := range map[string]func(*Folder, []*raft.Log) error{
		"journal": func(f *Folder, entries []*raft.Log) error { return f.log.add(entries) },
		"bolt": func(f *Folder, entries []*raft.Log) error {
			return f.log.db.update(func(tx *bbolt.Tx) error { return putEntries(tx, entries) })
		},
	} {
		b.Run(name, func(b *testing.B) {
			f, err := Open(b.TempDir(), Hooks{})
			for index := uint64(1); err == nil && b.Loop(); index++ {
				err = write(f, []*raft.Log{entryOf(index, 1, 300)})
			}
			if err != nil {
				b.Fatal(err)
			}
			_ = f.Close()
		})
	}
}
