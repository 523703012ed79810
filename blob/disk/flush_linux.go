package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// flush writes a part of a file to the device. Its error must not be dropped, since
// the sync that follows would not report it again.
func flush(file *os.File, offset, length int64) error {
	err := unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE|unix.SYNC_FILE_RANGE_WAIT_AFTER)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func uncache(file *os.File) {
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // it is only advice
}
