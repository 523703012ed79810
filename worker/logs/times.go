package logs

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/titan/titan/blob/logpack"
)

// The times of a log are marks of a fixed size in a second file, which has halves like
// the first and so is bounded too. Failing to keep them fails nothing.
const (
	timesSuffix = ".times"
	markBytes   = 16
	// markMillis is how far a line's time may be behind. It keeps most brief jobs to one mark.
	markMillis = 10
	// minMarks is how many a half holds at least, however low the limit on a log.
	minMarks = 1 << 16
)

// needsMark is also true when more output would take the place of began in the header.
func (f *file) needsMark(sinceLast int64, more int) bool {
	return sinceLast >= markMillis || sinceLast < 0 || f.times == nil && f.total+int64(more) > 2*f.half
}

// mark notes the time of the next output.
func (f *file) mark(now int64) {
	marks := logpack.Times{{Offset: f.total, Milli: now}}
	if f.times == nil {
		var err error
		if f.times, err = createFile(f.Name()+timesSuffix, 2*max(f.half/markBytes, minMarks)*markBytes, 0); err != nil {
			f.began = 0 // or it would pass for the time of every line
			return
		}
		marks = slices.Insert(marks, 0, logpack.Mark{Milli: f.began})
	}
	var data []byte
	for _, m := range marks {
		data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, uint64(m.Offset)), uint64(m.Milli))
	}
	_ = f.times.append(data)
}

func (f *file) openTimes() { f.times, _ = openFile(f.Name() + timesSuffix) }

// marks returns the times of the bytes between two offsets.
func (f *file) marks(from, to int64) logpack.Times {
	t := f.times
	if t == nil {
		return logpack.Times{{Milli: f.began}}.Between(from, to)
	}
	half, resume, count := t.half/markBytes, t.resume()/markBytes, t.total/markBytes
	marks := t.marksAround(0, min(half, count), from, to)
	if resume > half {
		// The marks after this one are dropped, so where its time ends is not known.
		if last := t.readMarks(half-1, half); len(last) == 1 {
			marks = append(marks, logpack.Mark{Offset: last[0].Offset + 1})
		}
	}
	return append(marks, t.marksAround(resume, max(resume, count), from, to)...).Between(from, to)
}

// marksAround returns those of the marks from first to end that can tell of the bytes
// between two offsets.
func (f *file) marksAround(first, end, from, to int64) logpack.Times {
	past := func(offset int64) int64 {
		return first + int64(sort.Search(int(end-first), func(i int) bool {
			m := f.readMarks(first+int64(i), first+int64(i)+1)
			return len(m) == 0 || m[0].Offset > offset
		}))
	}
	return f.readMarks(max(first, past(from)-1), past(to-1))
}

func (f *file) readMarks(first, end int64) (marks logpack.Times) {
	data := make([]byte, max(end-first, 0)*markBytes)
	if f.span(f.ReadAt, data, first*markBytes) != nil {
		return nil
	}
	for m := range slices.Chunk(data, markBytes) {
		marks = append(marks, logpack.Mark{Offset: int64(binary.BigEndian.Uint64(m)), Milli: int64(binary.BigEndian.Uint64(m[8:]))})
	}
	return marks
}
