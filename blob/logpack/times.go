package logpack

import "sort"

// Mark says when the bytes of a log from Offset on, up to the next mark, were printed.
type Mark struct {
	Offset int64
	// Milli is the worker's time in Unix milliseconds, or zero if that is not known.
	Milli int64
}

// Times are marks in order of offset.
type Times []Mark

// after returns the index of the first mark past an offset.
func (t Times) after(offset int64) int {
	return sort.Search(len(t), func(i int) bool { return t[i].Offset > offset })
}

// At returns the Milli of the byte at an offset.
func (t Times) At(offset int64) int64 {
	if i := t.after(offset); i > 0 {
		return t[i-1].Milli
	}
	return 0
}

// Between returns the marks that tell of the bytes between two offsets.
func (t Times) Between(from, to int64) Times {
	if from >= to {
		return nil
	}
	return append(Times{{Offset: from, Milli: t.At(from)}}, t[t.after(from):t.after(to-1)]...)
}

// Encode writes each mark as its distance from the one before: about three bytes.
// A clock that steps back wraps around, and so does DecodeTimes.
func (t Times) Encode() (data []byte) {
	var last Mark
	for _, m := range t {
		data, last = appendNumbers(data, uint64(m.Offset-last.Offset), uint64(m.Milli-last.Milli)), m
	}
	return data
}

// DecodeTimes reads what Encode wrote, as far as it is sound.
func DecodeTimes(data []byte) (t Times) {
	var last Mark
	for in := (input{rest: data}); len(in.rest) > 0; {
		next := Mark{Offset: last.Offset + int64(in.number()), Milli: last.Milli + int64(in.number())}
		if in.damaged || next.Offset < last.Offset {
			break
		}
		t, last = append(t, next), next
	}
	return t
}
