package logs

import (
	"cmp"
	"slices"
)

const (
	// maxSpanBytes keeps a span, with its times, within one blob.
	maxSpanBytes = 2 << 20
	// mergeBytes bounds a span that is made of smaller ones. Each merge sends their bytes
	// again, so larger ones are left alone.
	mergeBytes = 1 << 20
)

// span is a stretch of a log, by offsets.
type span struct {
	Start int64 `msgpack:"start"`
	End   int64 `msgpack:"end"`
}

func (s span) size() int64 { return s.End - s.Start }

// spans are those that the store has of a log, in order of start.
type spans []span

// with returns the spans as the state has them once it has one more.
func (all spans) with(added, dropped span) spans {
	within := func(s, outer span) bool { return outer.Start <= s.Start && s.End <= outer.End }
	all = append(slices.DeleteFunc(all, func(s span) bool { return within(s, added) || within(s, dropped) }), added)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.Start, b.Start) })
	return all
}

// holes returns the parts of a log of a size, less what is dropped, that the spans lack.
func (all spans) holes(total int64, dropped span) (holes []span) {
	kept := []span{{0, total}}
	if dropped.size() > 0 {
		kept = []span{{0, dropped.Start}, {dropped.End, total}}
	}
	for _, rest := range kept {
		for _, s := range all {
			if hole := (span{rest.Start, min(s.Start, rest.End)}); hole.size() > 0 {
				holes = append(holes, hole)
			}
			rest.Start = max(rest.Start, s.End)
		}
		if rest.size() > 0 {
			holes = append(holes, rest)
		}
	}
	return holes
}

// merged widens a new span over those before it. While the log goes on it takes only one
// that is not twice as large, so sizes double towards the past: a log that grows by a line
// a second has a dozen small spans at most, and sends each byte as many times.
func (all spans) merged(next, dropped span, ended bool) span {
	for _, s := range slices.Backward(all) {
		if s.Start >= next.Start {
			continue
		}
		gone := s.Start < dropped.End && dropped.End <= next.Start
		if gone || s.End < next.Start || next.End-s.Start > mergeBytes || !ended && s.size() >= 2*next.size() {
			break
		}
		next.Start = s.Start
	}
	return next
}

// joined returns the same bytes in the fewest spans.
func (all spans) joined() (few spans) {
	for _, s := range all {
		if last := len(few) - 1; last >= 0 && s.Start <= few[last].End {
			few[last].End = max(few[last].End, s.End)
		} else {
			few = append(few, s)
		}
	}
	return few
}

// droppedOf returns the middle that a log of a size lacks, or the zero span.
func droppedOf(total, half int64) span {
	if total <= 2*half {
		return span{}
	}
	return span{half, total - half}
}
