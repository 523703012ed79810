package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"

	"github.com/hashicorp/raft"
)

// load checks everything in the folder, and only then opens it for writing.
func (f *Folder) load(data string) (err error) {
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
	// Opened for writing, bolt reads its pages on a goroutine where nothing can recover.
	db, err := openDatabase(data, true, &f.health)
	if err != nil {
		return err
	}
	entries, err := openEntries(data, db)
	if err != nil {
		return errors.Join(err, db.bolt.Close())
	}
	f.log = &checkedLog{entryLog: entries, health: &f.health}
	if err := errors.Join(f.verify(data), db.bolt.Close()); err != nil {
		return err
	}
	if db, err = openDatabase(data, false, &f.health); err != nil {
		return writeError{err}
	}
	f.log.db, f.votes = db, &voteStore{database: db}
	f.cache, err = raft.NewLogCache(cachedEntries, f.log)
	return err
}

func (f *Folder) verify(data string) error {
	log := f.log
	var identity Identity
	if err := log.db.getJSON(identityKey, &identity); err != nil {
		return err
	}
	f.identity.Store(&identity)
	snapshot, err := f.verifySnapshot(data)
	if err != nil {
		return err
	}
	f.configuration = snapshot.Configuration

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
			f.configuration = raft.DecodeConfiguration(entry.Data)
		}
	}
	return verifyVote(log.db, max(entry.Term, snapshot.Term))
}
