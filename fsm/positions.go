package fsm

import "github.com/titan/titan/fsm/record"

// positionSet has a bit for each position of a run.
type positionSet []uint64

func newPositionSet(r *record.Run) positionSet { return make(positionSet, r.NextPosition/64+1) }

// add reports whether the position is new to the set.
func (set positionSet) add(position int32) bool {
	word, bit := &set[position/64], uint64(1)<<(position%64)
	added := *word&bit == 0
	*word |= bit
	return added
}
