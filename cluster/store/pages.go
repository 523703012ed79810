package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// The layout of a bolt file, which has been fixed since its version 2.
const (
	pageHeaderBytes = 16 // id, kind, count of elements, count of further pages
	elementBytes    = 16
	bucketBytes     = 16
	branchPage      = 1
	leafPage        = 2
	bucketElement   = 1

	// Within each of the file's two headers.
	pageSizeAt    = 8
	rootAt        = 16
	pagesAt       = 40
	transactionAt = 48
	checksumAt    = 56
)

var native = binary.NativeEndian

// boltFile reads a bolt file without bolt, which trusts it. Given an empty file
// bolt starts afresh. Given one bad header it uses the other, and silently
// forgets its last transaction. Given a bad length it faults, on a goroutine of
// its own where nothing can recover.
type boltFile struct {
	file            *os.File
	pageSize, pages uint64
	seen            map[uint64]bool
}

func verifyBoltFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	b := boltFile{file: file, seen: map[uint64]bool{}}
	root, err := b.readHeaders()
	if err == nil {
		_, err = file.ReadAt(make([]byte, 1), int64(b.pages*b.pageSize)-1)
	}
	if err == nil {
		err = b.walk(root)
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is truncated", logName)
	}
	return err
}

// readHeaders requires both. A header is written within one sector, so a crash
// cannot leave it half done.
func (b *boltFile) readHeaders() (root uint64, err error) {
	var newest uint64
	for page := range uint64(2) {
		var header [checksumAt + 8]byte
		if _, err := b.file.ReadAt(header[:], int64(page*b.pageSize)+pageHeaderBytes); err != nil {
			return 0, err
		}
		sum := fnv.New64a()
		sum.Write(header[:checksumAt])
		if sum.Sum64() != native.Uint64(header[checksumAt:]) {
			return 0, fmt.Errorf("a header of %s fails its checksum", logName)
		}
		b.pageSize = uint64(native.Uint32(header[pageSizeAt:]))
		if transaction := native.Uint64(header[transactionAt:]); transaction >= newest {
			newest, root, b.pages = transaction, native.Uint64(header[rootAt:]), native.Uint64(header[pagesAt:])
		}
	}
	return root, nil
}

// walk checks that a page, and each below it, lies in the file and that its
// elements fill it as bolt writes them: one after the other, with no gap.
func (b *boltFile) walk(id uint64) error {
	bad := fmt.Errorf("page %d of %s is bad", id, logName)
	if id >= b.pages || b.seen[id] {
		return bad
	}
	b.seen[id] = true
	var header [pageHeaderBytes]byte
	if _, err := b.file.ReadAt(header[:], int64(id*b.pageSize)); err != nil {
		return err
	}
	kind, count, span := native.Uint16(header[8:]), uint64(native.Uint16(header[10:])), uint64(native.Uint32(header[12:]))+1
	end := pageHeaderBytes + count*elementBytes
	if native.Uint64(header[:]) != id || (kind != branchPage && kind != leafPage) || count == 0 || id+span > b.pages || end > span*b.pageSize {
		return bad
	}
	table := make([]byte, end)
	if _, err := b.file.ReadAt(table, int64(id*b.pageSize)); err != nil {
		return err
	}
	for at := uint64(pageHeaderBytes); at < uint64(len(table)); at += elementBytes {
		field := func(i uint64) uint64 { return uint64(native.Uint32(table[at+4*i:])) }
		flags, offset, keyBytes, valueBytes, child := field(0), field(1), field(2), field(3), uint64(0)
		if kind == branchPage {
			flags, offset, keyBytes, valueBytes, child = 0, field(0), field(1), 0, native.Uint64(table[at+8:])
		}
		start := end
		if end += keyBytes + valueBytes; at+offset != start || end > span*b.pageSize || flags > bucketElement {
			return bad
		}
		if flags == bucketElement {
			var bucket [bucketBytes]byte
			if _, err := b.file.ReadAt(bucket[:], int64(id*b.pageSize+start+keyBytes)); err != nil {
				return err
			}
			child = native.Uint64(bucket[:]) // zero for a small bucket, which is held in the value
		}
		if child != 0 || kind == branchPage {
			if err := b.walk(child); err != nil {
				return err
			}
		}
	}
	return nil
}
