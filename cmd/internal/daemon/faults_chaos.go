//go:build chaos

package daemon

import (
	"os"
	"strings"
	"syscall"
	"time"
)

// clock is set off by the Go duration in the file that TITAN_CHAOS_CLOCK names.
func clock() func() time.Time {
	path := os.Getenv("TITAN_CHAOS_CLOCK")
	if path == "" {
		return time.Now
	}
	return func() time.Time {
		offset, _ := time.ParseDuration(readHook(path))
		return time.Now().Add(offset)
	}
}

// diskFault makes appends to the log hang while the file that TITAN_CHAOS_DISK
// names holds "stall", and fail while it holds "full".
func diskFault() func() error {
	path := os.Getenv("TITAN_CHAOS_DISK")
	if path == "" {
		return nil
	}
	return func() error {
		for {
			switch readHook(path) {
			case "stall":
				time.Sleep(10 * time.Millisecond)
			case "full":
				return syscall.ENOSPC
			default:
				return nil
			}
		}
	}
}

// readHook returns "" for a file that is missing, which means no fault.
func readHook(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}
