package disk

import "syscall"

// detach unmounts a disk even if a file on it was left open.
func detach(dir string) error { return syscall.Unmount(dir, syscall.MNT_DETACH) }
