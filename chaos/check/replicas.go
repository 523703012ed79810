package check

import "github.com/titan/titan/chaos/history"

// replicas compares every two hashes that were taken at one index, and requires
// that the last round has all servers at the same one.
func replicas(e *evidence, v *Verdict) {
	first, final := map[uint64]history.Hash{}, map[uint64]int{}
	for _, h := range e.Hashes {
		if h.Final {
			final[h.Index]++
		}
		other, seen := first[h.Index]
		if !seen {
			first[h.Index] = h
			continue
		}
		v.Examined++
		if other.Hash != h.Hash {
			v.violate("at index %d, %s has the state %s and %s has %s", h.Index, other.Server, other.Hash, h.Server, h.Hash)
		}
	}
	for _, servers := range final {
		if servers == e.Servers {
			return
		}
	}
	v.violate("the %d servers were never seen at one index after healing", e.Servers)
}
