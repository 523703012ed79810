package backup

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/titan/titan/blob"
)

// The versions of the file's layout.
const (
	formatWithoutBlobs = 1
	formatWithBlobs    = 2
)

const magic = "titan-backup "

// Header describes the state in a backup.
type Header struct {
	Cluster string `json:"cluster"`
	// Index is the last log entry that the state reflects.
	Index   uint64    `json:"index"`
	TakenAt time.Time `json:"taken_at"`
	Release string    `json:"release"`
	// Key names the data key that its secrets are sealed with, if there is one.
	Key   string `json:"key,omitempty"`
	Files Files  `json:"files,omitzero"`
}

// Files describes the stored files that a state refers to.
type Files struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
	// Missing counts those that the backup or the data folder should hold, and does
	// not hold whole. Files that are all in a bucket are not missing.
	Missing int `json:"missing"`
	// LeftOut counts those of Missing that the backup was not asked to hold. The rest are lost.
	LeftOut int `json:"left_out,omitempty"`
	// Bucket is where the cluster keeps them, or is moving them to or from. InBucket
	// says that none is on the servers' disks.
	Bucket   string `json:"bucket,omitempty"`
	InBucket bool   `json:"in_bucket,omitempty"`
}

// Writer writes a backup: any blobs, and then the rest. It writes nothing before the
// first of those calls.
type Writer struct {
	mu       sync.Mutex
	file     io.Writer
	sum      hash.Hash
	hasBlobs bool
}

// NewWriter starts a backup.
func NewWriter(w io.Writer) *Writer {
	sum := sha256.New()
	return &Writer{file: io.MultiWriter(w, sum), sum: sum}
}

// Put implements blob.Putter.
func (w *Writer) Put(_ context.Context, key blob.Key, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := ""
	if !w.hasBlobs {
		before, w.hasBlobs = firstLine(formatWithBlobs), true
	}
	if _, err := fmt.Fprintf(w.file, "%s%s %d\n", before, key, len(data)); err != nil {
		return err
	}
	_, err := w.file.Write(data)
	return err
}

// Finish ends a backup whose state is what body writes.
func (w *Writer) Finish(header Header, body func(io.Writer) error) error {
	encoded, err := json.Marshal(header)
	if err != nil {
		return err
	}
	before := firstLine(formatWithoutBlobs)
	if w.hasBlobs {
		before = "\n"
	}
	if _, err := fmt.Fprintf(w.file, "%s%s\n", before, encoded); err != nil {
		return err
	}
	if err := body(w.file); err != nil {
		return err
	}
	_, err = w.file.Write(w.sum.Sum(nil))
	return err
}

func firstLine(format int) string { return fmt.Sprintf("%s%d\n", magic, format) }

// Open checks a whole backup, and then returns its header and its state.
func Open(file io.ReaderAt, size int64) (Header, io.Reader, error) {
	return open(file, size, func(blob.Key, extent) {})
}

// OpenWithBlobs is Open for a reader of the blobs too, of which it keeps a list in memory.
func OpenWithBlobs(file io.ReaderAt, size int64) (Header, io.Reader, blob.Getter, error) {
	held := blobs{file: file, extents: map[blob.Key]extent{}}
	header, state, err := open(file, size, func(key blob.Key, at extent) { held.extents[key] = at })
	return header, state, held, err
}

func open(file io.ReaderAt, size int64, found func(blob.Key, extent)) (Header, io.Reader, error) {
	var header Header
	first := lineAt(file, 0)
	version, isBackup := strings.CutPrefix(first, magic)
	format, err := strconv.Atoi(strings.TrimSpace(version))
	switch {
	case size == 0:
		return header, nil, errors.New("it is empty")
	case !isBackup || err != nil || format < 1:
		return header, nil, errors.New(`it was not made by "titan cluster backup", or was compressed or converted since`)
	case format > formatWithBlobs:
		return header, nil, fmt.Errorf("it has format %d and this release reads only up to %d: use the newer release of Titan that made it", format, formatWithBlobs)
	}
	start, end := int64(len(first)), max(size-sha256.Size, 0)
	if err := checkSum(file, end); err != nil {
		return header, nil, err
	}
	if format == formatWithBlobs {
		if start, err = skipBlobs(file, start, found); err != nil {
			return header, nil, err
		}
	}
	rest := bufio.NewReader(io.NewSectionReader(file, start, end-start))
	line, err := rest.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &header)
	}
	if err != nil {
		return header, nil, fmt.Errorf("read its header: %w", err)
	}
	return header, rest, nil
}

func checkSum(file io.ReaderAt, end int64) error {
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return err
	}
	want, err := io.ReadAll(io.NewSectionReader(file, end, sha256.Size))
	if err == nil && !bytes.Equal(sum.Sum(nil), want) {
		return errors.New("it fails its checksum: it was cut short or changed after it was made")
	}
	return err
}

// lineAt returns a short line with its end, or else "".
func lineAt(file io.ReaderAt, offset int64) string {
	var buffer [128]byte
	n, _ := file.ReadAt(buffer[:], offset) // the line is whole, or it is not
	return string(buffer[:bytes.IndexByte(buffer[:n], '\n')+1])
}

// skipBlobs returns the offset of the header.
func skipBlobs(file io.ReaderAt, offset int64, found func(blob.Key, extent)) (int64, error) {
	for {
		line := lineAt(file, offset)
		if line == "\n" {
			return offset + 1, nil
		}
		name, length, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		key, badKey := blob.ParseKey(name)
		size, badSize := strconv.Atoi(length)
		if badKey != nil || badSize != nil || size < 0 || size > blob.ChunkBytes {
			return 0, fmt.Errorf("no blob can be read at byte %d", offset)
		}
		found(key, extent{offset: offset + int64(len(line)), size: size})
		offset += int64(len(line) + size)
	}
}

type extent struct {
	offset int64
	size   int
}

type blobs struct {
	file    io.ReaderAt
	extents map[blob.Key]extent
}

func (b blobs) Get(_ context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	at, held := b.extents[key]
	if !held {
		return nil, blob.ErrNotFound
	}
	data := slices.Grow(buffer[:0], at.size)[:at.size]
	if _, err := b.file.ReadAt(data, at.offset); err != nil {
		return nil, err
	}
	if blob.Sum(data) != key.Hash {
		return nil, fmt.Errorf("%w: %s has another hash", blob.ErrNotFound, key)
	}
	return data, nil
}
