package logpack

import (
	"bytes"
	"fmt"
)

// The search for the last lines is bounded, so that it is quick even in a log with
// no newline.
const (
	tailBytesPerLine = 4 << 10
	minTailBytes     = 256 << 10
)

const noteStart = "\n[titan: "

// DroppedNote stands in the place of the middle of a log that is over its limit.
func DroppedNote(size int64) []byte {
	return fmt.Appendf(nil, noteStart+"%d bytes dropped here, because the log is over its limit]\n", size)
}

// MissingNote stands in the place of output that the store lacks.
func MissingNote(size int64) []byte {
	return fmt.Appendf(nil, noteStart+"%d bytes are missing here]\n", size)
}

// CutNote splits the note that data begins with, if any, from the output after it.
func CutNote(data []byte) (note, output []byte) {
	if !bytes.HasPrefix(data, []byte(noteStart)) {
		return nil, data
	}
	end := bytes.IndexByte(data[1:], '\n') + 2
	return data[:end], data[end:]
}

// LastLines returns the offset at which the last lines of a log begin. The log is
// whole from resume to end. What lies between gap and resume is missing, and a
// search that gets there returns gap, which shows the reader that it is. before
// returns some of the bytes that precede an offset, and at least one.
func LastLines(lines int, gap, resume, end int64, before func(offset int64) ([]byte, error)) (int64, error) {
	floor := max(0, end-max(minTailBytes, int64(min(lines, 1<<30))*tailBytesPerLine))
	exhausted := floor
	if gap < resume && floor < resume {
		floor, exhausted = resume, gap
	}
	// The last byte is left out: a newline there ends a line and begins none.
	for end--; end > floor; {
		block, err := before(end)
		if err != nil {
			return end, err
		}
		block = block[max(0, int64(len(block))-(end-floor)):]
		end -= int64(len(block))
		for i := bytes.LastIndexByte(block, '\n'); i >= 0; i = bytes.LastIndexByte(block[:i], '\n') {
			if lines--; lines == 0 {
				return end + int64(i) + 1, nil
			}
		}
	}
	return exhausted, nil
}
