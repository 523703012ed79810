package stats

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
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
	// counts begins with the bucket first, and neither end is zero.
	first  int
	counts []int64
}

func (h *histogram) observe(d time.Duration) {
	bucket := math.Ceil(math.Log(float64(max(d, unit))/float64(unit)) / math.Log(growth))
	h.add(histogram{first: int(bucket), counts: []int64{1}}, 1)
}

// add adds other so many times, which may be -1.
func (h *histogram) add(other histogram, times int64) {
	if len(other.counts) == 0 {
		return
	}
	if len(h.counts) == 0 {
		h.first = other.first
	}
	if below := h.first - other.first; below > 0 {
		h.first, h.counts = other.first, slices.Insert(h.counts, 0, make([]int64, below)...)
	}
	if above := other.first + len(other.counts) - h.first - len(h.counts); above > 0 {
		h.counts = append(h.counts, make([]int64, above)...)
	}
	for i, n := range other.counts {
		h.counts[other.first-h.first+i] += times * n
	}
	for len(h.counts) > 0 && h.counts[0] == 0 {
		h.first, h.counts = h.first+1, h.counts[1:]
	}
	for len(h.counts) > 0 && h.counts[len(h.counts)-1] == 0 {
		h.counts = h.counts[:len(h.counts)-1]
	}
}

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

// MarshalBinary writes first and the counts, as uvarints.
func (h histogram) MarshalBinary() ([]byte, error) {
	data := binary.AppendUvarint(make([]byte, 0, 2+len(h.counts)), uint64(h.first))
	for _, n := range h.counts {
		data = binary.AppendUvarint(data, uint64(n))
	}
	return data, nil
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (h *histogram) UnmarshalBinary(data []byte) error {
	numbers := make([]int64, 0, len(data))
	for len(data) > 0 || len(numbers) == 0 {
		n, size := binary.Uvarint(data)
		if size <= 0 {
			return errors.New("a histogram is cut short")
		}
		numbers, data = append(numbers, int64(n)), data[size:]
	}
	h.first, h.counts = int(numbers[0]), numbers[1:]
	return nil
}
