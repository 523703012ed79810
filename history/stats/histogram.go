package stats

import (
	"math"
	"time"

	"github.com/titan/titan/history/packed"
)

// Each bucket is growth times as wide as the one before, which puts its middle within 2%
// of all that it counts. The first is for all up to the unit. Segments store the buckets'
// numbers, so these two are part of the format.
const (
	growth = 1.04
	unit   = 10 * time.Microsecond
)

// histogram counts durations. Unlike a sketch that samples, it can take one out again, as
// a run that is deleted or retried calls for.
type histogram struct {
	// counts begins with the bucket first.
	first  int
	counts []int64
}

var logGrowth = math.Log(growth)

func bucketOf(d time.Duration) int {
	return int(math.Ceil(math.Log(float64(max(d, unit))/float64(unit)) / logGrowth))
}

func (h *histogram) observe(d time.Duration) { h.buckets(bucketOf(d), 1)[0]++ }

// buckets returns the counts of n from first on, and makes room for them.
func (h *histogram) buckets(first, n int) []int64 {
	const spare = 32 // the next duration is likely to be near
	switch end := h.first + len(h.counts); {
	case len(h.counts) == 0:
		h.first, h.counts = first, append(h.counts, make([]int64, n)...)
	case first < h.first || first+n > end:
		low, high := min(h.first, max(first-spare, 0)), max(end, first+n+spare)
		wider := make([]int64, high-low)
		copy(wider[h.first-low:], h.counts)
		h.first, h.counts = low, wider
	}
	return h.counts[first-h.first:][:n]
}

// add adds a packed one so many times, which may be -1.
func (h *histogram) add(in *packed.Reader, times int64) {
	if first, n := int(in.Uint()), in.Count(); n > 0 {
		counts := h.buckets(first, n)
		for i := range counts {
			counts[i] += times * int64(in.Uint())
		}
	}
}

// lastBucket is that of the longest duration.
var lastBucket = bucketOf(math.MaxInt64)

// skipHistogram passes over a packed one, and notes a fault if no duration has its buckets.
func skipHistogram(in *packed.Reader) {
	first, n := in.Uint(), in.Count()
	if n > 0 && (first > uint64(lastBucket) || int(first)+n-1 > lastBucket) {
		in.Fail()
	}
	for range n {
		in.Uint()
	}
}

func (h *histogram) merge(other *histogram) {
	if len(other.counts) > 0 {
		counts := h.buckets(other.first, len(other.counts))
		for i, n := range other.counts {
			counts[i] += n
		}
	}
}

// pack leaves out the zeros at both ends.
func (h *histogram) pack(out *packed.Writer) {
	first, counts := h.first, h.counts
	for len(counts) > 0 && counts[0] == 0 {
		first, counts = first+1, counts[1:]
	}
	for len(counts) > 0 && counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	out.Count(first)
	out.Count(len(counts))
	for _, n := range counts {
		out.Uint(uint64(n))
	}
}

func (h *histogram) reset() { h.counts = h.counts[:0] }

func (h *histogram) total() (total int64) {
	for _, n := range h.counts {
		total += n
	}
	return total
}

// percentile returns, in seconds, the least duration that so many in a hundred do not pass.
func (h *histogram) percentile(percent int64) float64 {
	rank := (h.total()*percent + 99) / 100
	for i, n := range h.counts {
		if rank -= n; rank <= 0 && h.first+i > 0 {
			middle := float64(unit) * 2 * math.Pow(growth, float64(h.first+i)) / (1 + growth)
			return time.Duration(middle).Round(10 * time.Nanosecond).Seconds()
		} else if rank <= 0 {
			break
		}
	}
	return 0
}
