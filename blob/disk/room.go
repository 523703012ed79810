package disk

import (
	"cmp"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/titan/titan/blob"
)

const (
	maxDefaultReserve = 2 << 30
	// reservedInodes is left for snapshots, which very many small blobs could
	// otherwise keep from being written to a disk that has space.
	reservedInodes = 256
)

// Space describes the disk under a store. It is zero if the disk does not tell.
type Space struct {
	Free, Reserve int64
	outOfInodes   bool
}

// Space asks the file system.
func (s *Store) Space() (Space, error) {
	var stat unix.Statfs_t
	dir := s.dir
	err := unix.Statfs(dir, &stat)
	for absent(err) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		err = unix.Statfs(dir, &stat)
	}
	if err != nil {
		return Space{}, fmt.Errorf("measure the disk under %s: %w", dir, err)
	}
	if stat.Blocks == 0 {
		return Space{}, nil
	}
	bytes := func(blocks uint64) int64 { return int64(blocks * uint64(stat.Bsize)) }
	return Space{
		Free:        bytes(stat.Bavail),
		Reserve:     cmp.Or(s.options.Reserve, min(bytes(stat.Blocks)/10, maxDefaultReserve)),
		outOfInodes: stat.Files > 0 && stat.Ffree < reservedInodes,
	}, nil
}

// CheckRoom returns blob.ErrFull if so many more bytes would reach into the reserve.
func (s *Store) CheckRoom(size int64) error {
	switch space, err := s.Space(); {
	case err != nil:
		return err
	case space.outOfInodes:
		return fmt.Errorf("%w: the disk is out of inodes", blob.ErrFull)
	case space.Reserve > 0 && space.Free-size < space.Reserve:
		return fmt.Errorf("%w: the disk has %d MiB free, and --disk-reserve keeps %d MiB for the log", blob.ErrFull, space.Free>>20, space.Reserve>>20)
	}
	return nil
}
