package store

import (
	"bytes"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"
)

// The keys under which Raft keeps its term and its vote.
var (
	termKey      = []byte("CurrentTerm")
	voteTermKey  = []byte("LastVoteTerm")
	candidateKey = []byte("LastVoteCand")
)

// voteStore is the raft.StableStore.
//
// Invariant: a vote's term and its candidate change together. Raft writes them in
// turn, from one goroutine, and after a crash between the two it would grant the
// earlier candidate a vote in the new term without a look at its log
// (hashicorp/raft#661). So the term is held back until the candidate comes.
type voteStore struct {
	*database
	voteTerm uint64
}

func (s *voteStore) SetUint64(key []byte, value uint64) error {
	if bytes.Equal(key, voteTermKey) {
		s.voteTerm = value
		return nil
	}
	// Raft writes the term that it has read at each start, and panics if it cannot.
	if stored, err := s.GetUint64(key); err == nil && stored == value {
		return nil
	}
	return s.Set(key, encodeUint64(value))
}

func (s *voteStore) Set(key, value []byte) error {
	defer s.health.writing()()
	err := s.update(func(tx *bbolt.Tx) error {
		if !bytes.Equal(key, candidateKey) {
			return putValue(tx, key, value)
		}
		return errors.Join(putValue(tx, voteTermKey, encodeUint64(s.voteTerm)), putValue(tx, key, value))
	})
	if err != nil {
		s.health.noteLog(err)
	}
	return err
}

// ResetTerm takes a server that has never been in a cluster back to term zero.
// Raft founds a cluster in two writes, and never tries again if only the term's
// was made.
func (f *Folder) ResetTerm() error {
	if last, err := f.log.LastIndex(); err != nil || last > 0 || f.Identity().Cluster != "" {
		return err
	}
	return f.votes.SetUint64(termKey, 0)
}

func verifyVote(db *database, lastTerm uint64) error {
	term, err := db.GetUint64(termKey)
	if err != nil {
		return fmt.Errorf("read the term: %w", err)
	}
	if term < lastTerm {
		return fmt.Errorf("the term is %d but the log reaches term %d", term, lastTerm)
	}
	for _, key := range [][]byte{voteTermKey, candidateKey} {
		if _, err := db.Get(key); err != nil {
			return fmt.Errorf("read the vote: %w", err)
		}
	}
	return nil
}
