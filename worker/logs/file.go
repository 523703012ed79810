package logs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/wire"
)

// A log file is a header, the first half of the limit, and then a ring that
// holds the last half. The header is magic, the size of a half, and the number
// of bytes printed. That number is kept up only once the ring has wrapped; until
// then the size of the file tells it, and its place holds the time of the first output,
// negated. So a brief log needs no file of times, and 43c02fb still reads it.
const (
	magic       = "titanlg1"
	totalAt     = len(magic) + 8
	headerBytes = totalAt + 8
)

var errDamaged = errors.New("it is damaged, or was written by a newer release")

// file addresses a log by the offsets of what was printed.
type file struct {
	*os.File
	half  int64
	total int64
	// began is the time of the first output in Unix milliseconds, if that is known.
	began int64
	// times is nil until there is a second mark.
	times *file
}

func createFile(path string, limit, began int64) (*file, error) {
	handle, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	f := &file{File: handle, half: limit / 2, began: began}
	header := make([]byte, headerBytes)
	copy(header, magic)
	binary.BigEndian.PutUint64(header[len(magic):], uint64(f.half))
	binary.BigEndian.PutUint64(header[totalAt:], uint64(-began))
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
	total := int64(binary.BigEndian.Uint64(header[totalAt:]))
	f.total, f.began = max(total, info.Size()-int64(headerBytes)), max(-total, 0)
	if !bytes.HasPrefix(header, []byte(magic)) || f.half <= 0 {
		return errDamaged
	}
	return nil
}

// size returns the bytes that the file takes, with its times.
func (f *file) size() int64 {
	if f == nil {
		return 0
	}
	return int64(headerBytes) + min(f.total, 2*f.half) + f.times.size()
}

func (f *file) Close() error {
	if f.times != nil {
		_ = f.times.Close() // the log is good without them
	}
	return f.File.Close()
}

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
		data = logpack.DroppedNote(resume - offset)
		offset = resume
	}
	mark := len(data)
	n := min(end-offset, int64(wire.MaxChunkBytes-mark))
	data = append(data, make([]byte, n)...)
	return data, offset + n, f.span(f.ReadAt, data[mark:], offset)
}

// lastLines returns the offset at which the last lines begin.
func (f *file) lastLines(lines int) (int64, error) {
	buffer := make([]byte, 32<<10)
	return logpack.LastLines(lines, f.half, f.resume(), f.total, func(end int64) ([]byte, error) {
		block := buffer[:min(end, int64(len(buffer)))]
		return block, f.span(f.ReadAt, block, end-int64(len(block)))
	})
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
	if request.Times {
		chunk.Times = f.marks(max(request.Offset, chunk.Next-int64(len(chunk.Data))), chunk.Next).Encode()
	}
	chunk.Done, chunk.Silent = ended && chunk.Next >= f.total, ended && f.total == 0
	chunk.Truncated = request.Offset >= f.half && request.Offset < f.resume()
	return chunk
}

func unreadable(request wire.LogRequest, err error) wire.LogChunk {
	return wire.LogChunk{ID: request.ID, Next: request.Offset, Error: "read log: " + err.Error()}
}
