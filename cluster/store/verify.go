package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// The keys under which Raft keeps its term and its vote.
var (
	termKey  = []byte("CurrentTerm")
	voteKeys = [][]byte{[]byte("LastVoteTerm"), []byte("LastVoteCand")}
)

// load checks everything in the folder, and only then opens it for writing.
func (f *Folder) load(data string, hooks Hooks) (err error) {
	// Bolt trusts its file: a bad page is a panic, or a fault in mapped memory.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s has a bad page: %v", logName, cause)
		}
	}()
	path := filepath.Join(data, logName)
	if err := verifyBoltFile(path); err != nil {
		return err
	}
	if err := f.verify(data); err != nil {
		return err
	}
	if f.log, err = openLog(path, false, hooks); err != nil {
		return err
	}
	f.cache, err = raft.NewLogCache(cachedEntries, f.log)
	return err
}

// verifyBoltFile checks the two headers that begin a bolt file. Given one bad
// header bolt uses the other, and silently forgets its last transaction; given
// an empty file it starts afresh. A header is written within one sector, so a
// crash cannot leave it half done.
func verifyBoltFile(path string) error {
	const (
		pageHeader = 16
		pageSizeAt = 8
		pagesAt    = 40
		checksumAt = 56
	)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var pageSize int64
	for page := range int64(2) {
		var header [checksumAt + 8]byte
		if _, err := file.ReadAt(header[:], page*pageSize+pageHeader); errors.Is(err, io.EOF) {
			return fmt.Errorf("%s is truncated", logName)
		} else if err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(header[:checksumAt])
		if sum.Sum64() != binary.NativeEndian.Uint64(header[checksumAt:]) {
			return fmt.Errorf("a header of %s fails its checksum", logName)
		}
		pageSize = int64(binary.NativeEndian.Uint32(header[pageSizeAt:]))
		if binary.NativeEndian.Uint64(header[pagesAt:])*uint64(pageSize) > uint64(info.Size()) {
			return fmt.Errorf("%s is truncated", logName)
		}
	}
	return nil
}

func (f *Folder) verify(data string) error {
	log, err := openLog(filepath.Join(data, logName), true, Hooks{})
	if err != nil {
		return err
	}
	defer log.bolt.Close()

	var identity Identity
	if err := log.getJSON(identityKey, &identity); err != nil {
		return err
	}
	f.identity.Store(&identity)
	snapshot, err := f.verifySnapshot(data, log)
	if err != nil {
		return err
	}
	f.members = snapshot.Configuration

	first, err := log.FirstIndex()
	if err != nil {
		return err
	}
	last, err := log.LastIndex()
	if err != nil {
		return err
	}
	if first > snapshot.Index+1 || first > last {
		return fmt.Errorf("the log starts at entry %d and no snapshot reaches it", first)
	}
	var entry raft.Log
	for index := max(first, 1); index <= last; index++ {
		entry = raft.Log{}
		if err := log.GetLog(index, &entry); err != nil {
			return fmt.Errorf("read log entry %d: %w", index, err)
		}
		if entry.Type == raft.LogConfiguration && index > snapshot.Index {
			f.members = raft.DecodeConfiguration(entry.Data)
		}
	}
	return verifyVote(log, max(entry.Term, snapshot.Term))
}

func verifyVote(log *checkedLog, lastTerm uint64) error {
	term, err := log.GetUint64(termKey)
	if err != nil {
		return fmt.Errorf("read the term: %w", err)
	}
	if term < lastTerm {
		return fmt.Errorf("the term is %d but the log reaches term %d", term, lastTerm)
	}
	for _, key := range voteKeys {
		if _, err := log.Get(key); err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
			return err
		}
	}
	return nil
}
