package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/hashicorp/raft"
	"github.com/vmihailenco/msgpack/v5"
)

// A journal is a file of a fixed size, so that writing it changes nothing else on
// the disk. It is a row of sectors, each of which begins with, in big-endian order:
//
//	4 bytes  the CRC-32C of the rest of the sector
//	8 bytes  the generation that wrote it
//	2 bytes  its own number
//	2 bytes  the number of its record's first sector
//	2 bytes  the number of the sector after that record
//
// A record is the entries of one append, in msgpack, spread over the sectors of
// whole blocks. A disk writes a sector whole or not at all, so a power cut leaves
// only sound sectors, some of an older generation. That tells an append which was
// cut short, and never acknowledged, from damage.
const (
	sectorBytes    = 512
	sectorHead     = 18
	sectorBody     = sectorBytes - sectorHead
	journalSectors = 2048
	// blockSectors keeps a record off the disk blocks of those before it.
	blockSectors = 8
)

type journal struct {
	file *os.File
	// generation is that of the records which count. It starts at one.
	generation uint64
	// next is the first unused sector.
	next int
}

type sector []byte

func (s sector) sound(number int) bool {
	return binary.BigEndian.Uint32(s) == crc32.Checksum(s[crc32.Size:], castagnoli) && int(binary.BigEndian.Uint16(s[12:])) == number
}

func (s sector) generation() uint64 { return binary.BigEndian.Uint64(s[4:]) }

func (s sector) record() (start, end int) {
	return int(binary.BigEndian.Uint16(s[14:])), int(binary.BigEndian.Uint16(s[16:]))
}

// frame spreads a record over the sectors from start up to end.
func frame(generation uint64, start, end int, record []byte) []byte {
	framed := make([]byte, (end-start)*sectorBytes)
	number := start
	for s := range slices.Chunk(framed, sectorBytes) {
		binary.BigEndian.PutUint64(s[4:], generation)
		for i, field := range [...]int{number, start, end} {
			binary.BigEndian.PutUint16(s[12+2*i:], uint16(field)) //nolint:gosec // at most journalSectors
		}
		record = record[copy(s[sectorHead:], record):]
		binary.BigEndian.PutUint32(s, crc32.Checksum(s[crc32.Size:], castagnoli))
		number++
	}
	return framed
}

func createJournal(path string) error {
	if err := os.WriteFile(path, frame(0, 0, journalSectors, nil), 0o600); err != nil {
		return err
	}
	return syncPath(path)
}

// openJournal returns the entries of a generation's whole records. The journal
// is then closed to writes until its next generation.
func openJournal(path string, generation uint64) (*journal, []*raft.Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	// An earlier process may have left its last record in memory alone: unsynced if
	// it was killed, and unwritten for good if its sync failed.
	if err := syncData(file); err != nil {
		return nil, nil, errors.Join(writeError{err}, file.Close())
	}
	uncache(file)
	entries, err := readJournal(file, generation)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	// Linux caches what is read at once in large pieces, and each later sync of one
	// block would work through its whole piece.
	uncache(file)
	j := &journal{file: file, generation: generation}
	j.shut()
	return j, entries, nil
}

func readJournal(file io.Reader, generation uint64) (entries []*raft.Log, err error) {
	data := make([]byte, journalSectors*sectorBytes)
	if _, err := io.ReadFull(file, data); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%s is truncated", journalName)
	} else if err != nil {
		return nil, err
	}
	// record gathers the bodies of the sectors that follow the last whole record.
	var record []byte
	wholeUpTo := 0
	for number := range journalSectors {
		s := sector(data[number*sectorBytes:][:sectorBytes])
		start, end := s.record()
		switch {
		case !s.sound(number):
			return nil, fmt.Errorf("sector %d of %s fails its checksum", number, journalName)
		case s.generation() > generation:
			return nil, fmt.Errorf("%s is older than %s", logName, journalName)
		case s.generation() < generation:
			continue
		case start != wholeUpTo:
			return nil, fmt.Errorf("%s has lost a write before sector %d", journalName, number)
		}
		if record = append(record, s[sectorHead:]...); len(record) == (end-start)*sectorBody {
			var appended []*raft.Log
			if err := msgpack.Unmarshal(record, &appended); err != nil {
				return nil, fmt.Errorf("read sector %d of %s: %w", start, journalName, err)
			}
			entries, record, wholeUpTo = append(entries, appended...), nil, end
		}
	}
	return entries, nil
}

func sectorsFor(record []byte) int {
	const blockBody = blockSectors * sectorBody
	return (len(record) + blockBody - 1) / blockBody * blockSectors
}

func (j *journal) fits(record []byte) bool { return j.next+sectorsFor(record) <= journalSectors }

// shut refuses further records of this generation.
func (j *journal) shut() { j.next = journalSectors }

// write adds a record that fits. After a failure the record may be there or not,
// so none may follow it.
func (j *journal) write(record []byte) error {
	start, end := j.next, j.next+sectorsFor(record)
	j.shut()
	if _, err := j.file.WriteAt(frame(j.generation, start, end, record), int64(start)*sectorBytes); err != nil {
		return err
	}
	if err := syncData(j.file); err != nil {
		return fmt.Errorf("sync %s: %w", j.file.Name(), err)
	}
	j.next = end
	return nil
}
