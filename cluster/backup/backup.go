package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// Format is the version of the file's layout.
const Format = 1

const magic = "titan-backup "

// Header describes the state in a backup.
type Header struct {
	Cluster string `json:"cluster"`
	// Index is the last log entry that the state reflects.
	Index   uint64    `json:"index"`
	TakenAt time.Time `json:"taken_at"`
	Release string    `json:"release"`
	// Key names the data key that its secrets are sealed with, if there is one.
	Key string `json:"key,omitempty"`
}

// Write writes a backup whose state is what body writes.
func Write(w io.Writer, header Header, body func(io.Writer) error) error {
	encoded, err := json.Marshal(header)
	if err != nil {
		return err
	}
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n%s\n", magic, Format, encoded); err != nil {
		return err
	}
	if err := body(summed); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

// Open checks a whole backup, and then returns its header and its state.
func Open(file io.ReaderAt, size int64) (Header, io.Reader, error) {
	var header Header
	first, _ := bufio.NewReader(io.NewSectionReader(file, 0, size)).ReadSlice('\n')
	version, isBackup := strings.CutPrefix(string(first), magic)
	format, err := strconv.Atoi(strings.TrimSpace(version))
	switch {
	case size == 0:
		return header, nil, errors.New("it is empty")
	case !isBackup || err != nil || format < 1:
		return header, nil, errors.New(`it was not made by "titan cluster backup", or was compressed or converted since`)
	case format > Format:
		return header, nil, fmt.Errorf("it has format %d and this release reads only up to %d: use the newer release of Titan that made it", format, Format)
	}

	length := max(size-sha256.Size, 0)
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, length)); err != nil {
		return header, nil, err
	}
	want, err := io.ReadAll(io.NewSectionReader(file, length, sha256.Size))
	if err != nil {
		return header, nil, err
	}
	if !bytes.Equal(sum.Sum(nil), want) {
		return header, nil, errors.New("it fails its checksum: it was cut short or changed after it was made")
	}

	rest := bufio.NewReader(io.NewSectionReader(file, int64(len(first)), length-int64(len(first))))
	line, err := rest.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &header)
	}
	if err != nil {
		return header, nil, fmt.Errorf("read its header: %w", err)
	}
	return header, rest, nil
}
