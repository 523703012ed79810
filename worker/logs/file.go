package logs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/titan/titan/wire"
)

// A log file is a header, the first half of the limit, and then a ring that
// holds the last half. The header is magic, the size of a half, and the number
// of bytes printed. That number is kept up only once the ring has wrapped; until
// then the size of the file tells it.
const (
	magic       = "titanlg1"
	totalAt     = len(magic) + 8
	headerBytes = totalAt + 8
)

// tailBytesPerLine bounds the search for the last lines, so that it is quick
// even in a log with no newline.
const tailBytesPerLine = 4 << 10

// file addresses a log by the offsets of what was printed.
type file struct {
	*os.File
	half  int64
	total int64
}

func createFile(path string, limit int64) (*file, error) {
	handle, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	f := &file{File: handle, half: limit / 2}
	header := make([]byte, headerBytes)
	copy(header, magic)
	binary.BigEndian.PutUint64(header[len(magic):], uint64(f.half))
	if _, err := f.Write(header); err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(path))
	}
	return f, nil
}

func openFile(path string) (*file, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &file{File: handle}
	if err := f.readHeader(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return f, nil
}

func (f *file) readHeader() error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	header := make([]byte, headerBytes)
	if _, err := f.ReadAt(header, 0); err != nil {
		return err
	}
	f.half = int64(binary.BigEndian.Uint64(header[len(magic):]))
	f.total = max(int64(binary.BigEndian.Uint64(header[totalAt:])), info.Size()-int64(headerBytes))
	if !bytes.HasPrefix(header, []byte(magic)) || f.half <= 0 {
		return errors.New("it is damaged, or was written by a newer release")
	}
	return nil
}

// size returns the bytes that the file takes.
func (f *file) size() int64 { return int64(headerBytes) + min(f.total, 2*f.half) }

// resume returns the first offset that is kept after the first half.
func (f *file) resume() int64 { return max(f.half, f.total-f.half) }

// span does op on each stretch of the file that holds data, from offset on.
func (f *file) span(op func([]byte, int64) (int, error), data []byte, offset int64) error {
	for len(data) > 0 {
		position := offset
		if offset >= f.half {
			position = f.half + offset%f.half
		}
		n := min(int64(len(data)), 2*f.half-position)
		if _, err := op(data[:n], int64(headerBytes)+position); err != nil {
			return err
		}
		data, offset = data[n:], offset+n
	}
	return nil
}

func (f *file) append(data []byte) error {
	if err := f.span(f.WriteAt, data, f.total); err != nil {
		return err
	}
	if f.total += int64(len(data)); f.total <= 2*f.half {
		return nil
	}
	_, err := f.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(f.total)), int64(totalAt))
	return err
}

// chunk returns what follows offset, and the offset after that.
func (f *file) chunk(offset int64) ([]byte, int64, error) {
	offset = max(offset, 0)
	if offset >= f.total {
		return nil, offset, nil
	}
	var data []byte
	end := f.total
	if resume := f.resume(); resume > f.half && offset < f.half {
		end = f.half
	} else if offset >= f.half && offset < resume {
		data = fmt.Appendf(nil, "\n[titan: %d bytes dropped here, because the log is over its limit]\n", resume-offset)
		offset = resume
	}
	mark := len(data)
	n := min(end-offset, int64(wire.MaxChunkBytes-mark))
	data = append(data, make([]byte, n)...)
	return data, offset + n, f.span(f.ReadAt, data[mark:], offset)
}

// lastLines returns the offset at which the last lines begin.
func (f *file) lastLines(lines int) (int64, error) {
	floor := max(0, f.total-max(wire.MaxChunkBytes, int64(min(lines, 1<<30))*tailBytesPerLine))
	exhausted := floor
	if resume := f.resume(); resume > f.half && floor < resume {
		// Starting at the gap shows the reader that there is one.
		floor, exhausted = resume, f.half
	}
	buffer := make([]byte, 32<<10)
	// The last byte is left out: a newline there ends a line and begins none.
	for end := f.total - 1; end > floor; {
		start := max(floor, end-int64(len(buffer)))
		block := buffer[:end-start]
		if err := f.span(f.ReadAt, block, start); err != nil {
			return 0, err
		}
		for i := bytes.LastIndexByte(block, '\n'); i >= 0; i = bytes.LastIndexByte(block[:i], '\n') {
			if lines--; lines == 0 {
				return start + int64(i) + 1, nil
			}
		}
		end = start
	}
	return exhausted, nil
}

// answer serves a request. A nil file is an empty log.
func (f *file) answer(request wire.LogRequest, ended bool) wire.LogChunk {
	chunk := wire.LogChunk{ID: request.ID, Next: request.Offset, Done: ended}
	if f == nil {
		return chunk
	}
	var err error
	if request.Lines > 0 {
		request.Offset, err = f.lastLines(request.Lines)
	}
	if err == nil {
		chunk.Data, chunk.Next, err = f.chunk(request.Offset)
	}
	if err != nil {
		return unreadable(request, err)
	}
	chunk.Done, chunk.Silent = ended && chunk.Next >= f.total, ended && f.total == 0
	chunk.Truncated = request.Offset >= f.half && request.Offset < f.resume()
	return chunk
}

func unreadable(request wire.LogRequest, err error) wire.LogChunk {
	return wire.LogChunk{ID: request.ID, Next: request.Offset, Error: "read log: " + err.Error()}
}
