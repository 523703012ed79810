package fsm

import (
	"slices"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// Storage says where stored files are.
func (s *State) Storage() record.Storage {
	if s.FileStorage == nil {
		return record.Storage{}
	}
	return *s.FileStorage
}

// UseStore sends new files to a place, and begins to move the others there. For the
// place that is in use it only replaces the keys. The reply says whether a move began.
type UseStore struct {
	Place record.Place `msgpack:"place"`
	// Abandon gives up the files that are in other buckets.
	Abandon bool `msgpack:"abandon,omitempty"`
}

func (*UseStore) kind() string { return "use-store" }

func (op *UseStore) perform(s *State, _ caller) (Reply, error) {
	old := s.Storage()
	next := record.Storage{Place: op.Place, Serial: old.Serial, Move: old.Move}
	next.Sources = slices.DeleteFunc(old.Places(), func(p record.Place) bool { return p.Is(op.Place) || op.Abandon && !p.IsDisks() })
	if len(next.Sources) > format.MaxStoreSources {
		return Reply{}, spec.Errorf(spec.CodeConflict, "files are still being moved from %d places, which is the limit: let that end first", format.MaxStoreSources)
	}
	changed := !old.Place.Is(op.Place) || len(next.Sources) != len(old.Sources)
	if changed {
		next.Serial, next.Move = s.nextSerial(), record.Move{}
	}
	s.FileStorage = &next
	return Reply{Created: changed}, nil
}

// RecordMove notes how far a move is, so that the next leader can go on from there.
type RecordMove struct {
	Serial uint64      `msgpack:"serial"`
	Move   record.Move `msgpack:"move"`
	Done   bool        `msgpack:"done,omitempty"`
}

func (*RecordMove) kind() string { return "record-move" }

func (op *RecordMove) perform(s *State, _ caller) (Reply, error) {
	storage := s.Storage()
	if storage.Serial != op.Serial || len(storage.Sources) == 0 {
		return Reply{}, spec.Errorf(spec.CodeConflict, "that move of stored files has ended, or another has replaced it")
	}
	if storage.Move = op.Move; op.Done {
		storage.Sources = nil
	}
	s.FileStorage = &storage
	return Reply{}, nil
}

// restartMove is for a restored state. The old cluster may have swept since what its
// move had copied.
func (s *State) restartMove() {
	if storage := s.Storage(); len(storage.Sources) > 0 {
		storage.Move = record.Move{}
		s.FileStorage = &storage
	}
}
