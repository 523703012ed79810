package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, which would cost a second write.
func syncData(file *os.File) error { return unix.Fdatasync(int(file.Fd())) }

// uncache drops a file from memory. Linux caches what was read or written at once
// in large pieces, and a later sync of one block then works through its whole piece.
func uncache(file *os.File) {
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only speed depends on it
}
