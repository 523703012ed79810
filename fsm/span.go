package fsm

import (
	"math"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
)

func spanLess(a, b record.Span) bool {
	if a.Schedule != b.Schedule {
		return a.Schedule < b.Schedule
	}
	return a.From < b.From
}

func (s *State) hasFired(key string, at int64) bool {
	fired, ok := lastUpTo(s.spans, record.Span{Schedule: key, From: at})
	return ok && fired.Schedule == key && fired.To >= at
}

func (s *State) updateSpan(span record.Span, c change) {
	update(s.spans, span, c)
	count(s.spanCounts, span.Schedule, c)
}

func (s *State) oldestSpan(key string) (record.Span, bool) {
	span, ok := firstFrom(s.spans, record.Span{Schedule: key, From: math.MinInt64})
	return span, ok && span.Schedule == key
}

// addSpan merges a span of a schedule that may be changed with all that it touches.
func (s *State) addSpan(sch *record.Schedule, added record.Span) {
	for {
		other, ok := lastUpTo(s.spans, record.Span{Schedule: added.Schedule, From: added.To + 1})
		if !ok || other.Schedule != added.Schedule || other.To < added.From-1 {
			break
		}
		s.updateSpan(other, leave)
		added.From, added.To = min(added.From, other.From), max(added.To, other.To)
	}
	s.updateSpan(added, enter)
	if s.Format >= 2 {
		s.forgetSpans(sch)
	}
}

// forgetSpans drops the oldest that are too many, and notes what time they covered.
func (s *State) forgetSpans(sch *record.Schedule) {
	limit := format.KeptSpans
	if s.spans.Len() > format.CrowdedSpans {
		limit = format.FewSpans
	}
	kept, _ := s.spanCounts.Get(sch.Key)
	for range min(kept-limit, format.ForgetBatch) {
		oldest, _ := s.oldestSpan(sch.Key)
		s.updateSpan(oldest, leave)
		lost := record.Interval{From: oldest.From, To: oldest.To}
		if before := sch.Forgotten; before != nil {
			lost = record.Interval{From: min(lost.From, before.From), To: max(lost.To, before.To)}
		}
		sch.Forgotten = &lost
	}
}
