package store

import (
	"fmt"
	"path/filepath"
	"runtime/debug"

	"github.com/hashicorp/raft"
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
	if err := verifyBoltFile(filepath.Join(data, logName)); err != nil {
		return err
	}
	if err := f.verify(data); err != nil {
		return err
	}
	if f.log, err = openLog(data, false, hooks); err != nil {
		return err
	}
	f.cache, err = raft.NewLogCache(cachedEntries, f.log)
	return err
}

func (f *Folder) verify(data string) error {
	log, err := openLog(data, true, Hooks{})
	if err != nil {
		return err
	}
	defer log.close()

	var identity Identity
	if err := log.db.getJSON(identityKey, &identity); err != nil {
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
	return verifyVote(log.db, max(entry.Term, snapshot.Term))
}

func verifyVote(db *database, lastTerm uint64) error {
	term, err := db.GetUint64(termKey)
	if err != nil {
		return fmt.Errorf("read the term: %w", err)
	}
	if term < lastTerm {
		return fmt.Errorf("the term is %d but the log reaches term %d", term, lastTerm)
	}
	for _, key := range voteKeys {
		if _, err := db.Get(key); err != nil {
			return fmt.Errorf("read the vote: %w", err)
		}
	}
	return nil
}
