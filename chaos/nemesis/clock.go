package nemesis

import "time"

// clockOffsets gives each server a different clock for long enough that
// leadership moves between them.
func clockOffsets(r *round) {
	var fastest time.Duration
	for _, n := range r.strike(r.Lab.Voters()...) {
		offset := r.between(-4*time.Second, 4*time.Second)
		fastest = max(fastest, offset)
		n.Skew(offset)
	}
	r.hold(4*time.Second, 8*time.Second)
	r.alignClocks(fastest)
}

// clockJumps throws the leader's clock back and forth. One jump in six is long
// enough to make a schedule's occurrences count as missed.
func clockJumps(r *round) {
	var fastest time.Duration
	for range 3 {
		offset := r.between(-10*time.Second, 10*time.Second)
		if r.rand.IntN(6) == 0 {
			offset = 70 * time.Second
		}
		fastest = max(fastest, offset)
		r.strike(r.leaderFirst()[0])[0].Skew(offset)
		if !r.hold(500*time.Millisecond, 1500*time.Millisecond) {
			break
		}
	}
	r.alignClocks(fastest)
}

func (r *round) alignClocks(fastest time.Duration) {
	r.record.Ahead = fastest
	r.Lab.AlignClocks(fastest)
}
