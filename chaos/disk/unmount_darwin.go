package disk

import "golang.org/x/sys/unix"

// detach unmounts a disk even if a file on it was left open.
func detach(dir string) error { return unix.Unmount(dir, unix.MNT_FORCE) }
