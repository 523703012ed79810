package store

import "os"

// syncData flushes the drive's cache too, which nothing cheaper does on macOS.
func syncData(file *os.File) error { return file.Sync() }

// uncache does nothing, as macOS has no such advice.
func uncache(*os.File) {}
