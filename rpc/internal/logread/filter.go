package logread

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"time"

	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/wire"
)

// Matching takes time in proportion to a line and to a pattern's program, so both are
// bounded, and so is the work of one request.
const (
	maxPatternBytes = 1024
	maxInstructions = 1000
	// A line that has passed maxLineBytes is broken at the end of that chunk.
	maxLineBytes   = 1 << 20
	maxOutputBytes = 1 << 20
	maxScanBytes   = 8 << 20
	maxMatchTime   = time.Second
)

const timeLayout = "2006-01-02T15:04:05.000Z "

// Filter works on the lines of a log. The zero Filter leaves them as they are.
type Filter struct {
	timestamps bool
	pattern    *regexp.Regexp
}

// NewFilter returns one that keeps the lines that match grep, unless that is empty, and
// may put its time before each.
func NewFilter(timestamps bool, grep string) (Filter, error) {
	f := Filter{timestamps: timestamps}
	if grep == "" {
		return f, nil
	}
	if len(grep) > maxPatternBytes {
		return f, fmt.Errorf("the pattern has %d bytes, and the limit is %d", len(grep), maxPatternBytes)
	}
	parsed, err := syntax.Parse(grep, syntax.Perl)
	if err != nil {
		return f, err
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxInstructions {
		return f, fmt.Errorf("the pattern is too complex: the limit is %d steps, and a repeat counts as often as it repeats", maxInstructions)
	}
	f.pattern, err = regexp.Compile(grep)
	return f, err
}

// Read answers a request with whole lines from fetch. Next is still an offset in what the
// attempt printed, and the start of a line, so that no request needs to know of another. A
// chunk in which nothing matched is empty, although Next has moved.
func (f Filter) Read(request wire.LogRequest, fetch func(wire.LogRequest) (wire.LogChunk, error)) (wire.LogChunk, error) {
	if f == (Filter{}) {
		return fetch(request)
	}
	s := scan{Filter: f}
	follows, deadline := request.Wait > 0, time.Now().Add(request.Wait)
	for request.Times = f.timestamps; ; {
		chunk, err := fetch(request)
		if err != nil && s.advanced {
			return s.out, nil // the next request meets the error
		}
		if err != nil || !s.add(chunk) {
			return s.out, err
		}
		switch {
		case chunk.Done || chunk.Gone:
			s.endLine()
			s.out.Done, s.out.Gone = chunk.Done, chunk.Gone
			return s.out, nil
		case len(chunk.Data) == 0:
			// One who does not wait for the rest of a line gets what there is of it.
			if !follows && !s.advanced {
				s.breakLine()
			}
			return s.out, nil
		case len(s.out.Data) > 0 || s.advanced && (s.scanned >= maxScanBytes || follows && time.Now().After(deadline)):
			return s.out, nil
		}
		request.Offset, request.Lines, request.Wait = chunk.Next, 0, max(time.Until(deadline), 0)
	}
}

// scan is one call of Read.
type scan struct {
	Filter
	// out.Next is where line begins. advanced says that it has moved past something.
	out      wire.LogChunk
	advanced bool
	line     []byte
	milli    int64
	scanned  int
	busy     time.Duration
}

// add reports whether it took the whole chunk before a limit stopped it.
func (s *scan) add(chunk wire.LogChunk) bool {
	data, began := chunk.Data, time.Now()
	defer func() { s.busy += time.Since(began) }()
	if chunk.Truncated {
		var note []byte
		note, data = logpack.CutNote(data)
		s.breakLine()
		if s.out.Truncated, s.advanced = true, true; s.pattern == nil {
			s.out.Data = append(s.out.Data, bytes.TrimLeft(note, "\n")...)
		}
	}
	s.scanned += len(data)
	s.out.Next = chunk.Next - int64(len(data)+len(s.line))
	times := logpack.DecodeTimes(chunk.Times)
	for part := range bytes.Lines(data) {
		if len(s.line) >= maxLineBytes {
			s.breakLine()
		}
		if len(s.line) == 0 {
			if s.advanced && (len(s.out.Data) >= maxOutputBytes || s.busy+time.Since(began) > maxMatchTime) {
				return false
			}
			s.milli = times.At(s.out.Next)
		}
		if s.line = append(s.line, part...); part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
	return true
}

// endLine reports whether there was a line, and it was kept.
func (s *scan) endLine() bool {
	line := s.line
	if len(line) == 0 {
		return false
	}
	s.line, s.advanced = line[:0], true
	s.out.Next += int64(len(line))
	if s.pattern != nil && !s.pattern.Match(bytes.TrimSuffix(line, []byte("\n"))) {
		return false
	}
	if s.timestamps && s.milli == 0 {
		s.out.Data = append(s.out.Data, "- "...)
	} else if s.timestamps {
		s.out.Data = time.UnixMilli(s.milli).UTC().AppendFormat(s.out.Data, timeLayout)
	}
	s.out.Data = append(s.out.Data, line...)
	return true
}

// breakLine ends a line that has no newline, and that more may follow.
func (s *scan) breakLine() {
	if s.endLine() {
		s.out.Data = append(s.out.Data, '\n')
	}
}
