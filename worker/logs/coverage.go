package logs

import (
	"encoding/binary"
	"errors"
	"math"
	"os"
)

// coverage is the range of fences in which an attempt without a log file printed
// nothing. Outside it, the log went with an earlier folder or has expired. Keeping
// the range spares every silent attempt a file.
type coverage struct {
	file *os.File
	// first is the lowest fence that the folder was told of, and expired the highest
	// whose log it has removed.
	first, expired uint64
}

// openCoverage reads the range. A folder that is not new and has none comes from
// a release that kept none, and is taken to cover everything.
func openCoverage(path string, newFolder bool) (*coverage, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	c := &coverage{file: file}
	var data [16]byte
	if newFolder {
		c.first = math.MaxUint64
	} else if _, err := file.ReadAt(data[:], 0); err == nil {
		c.first, c.expired = binary.BigEndian.Uint64(data[:]), binary.BigEndian.Uint64(data[8:])
	}
	if err := c.save(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return c, nil
}

// save overwrites in place, which a full disk allows.
func (c *coverage) save() error {
	_, err := c.file.WriteAt(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, c.first), c.expired), 0)
	return err
}

func (c *coverage) covers(fence uint64) bool { return fence >= c.first && fence > c.expired }

func (c *coverage) include(fence uint64) {
	if fence < c.first {
		c.first = fence
		_ = c.save() // memory is right, and the next save tries again
	}
}

func (c *coverage) expire(fence uint64) {
	if fence > c.expired {
		c.expired = fence
		_ = c.save() // as above
	}
}
