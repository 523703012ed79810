package store

import "os"

// syncData flushes the drive's cache too, which nothing cheaper does on macOS.
func syncData(file *os.File) error { return file.Sync() }

// uncache has nothing to gain on macOS.
func uncache(*os.File) {}
