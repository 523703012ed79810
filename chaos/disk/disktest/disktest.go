// Package disktest gives a test a disk that fails on request.
package disktest

import (
	"os"
	"testing"

	"github.com/titan/titan/chaos/disk"
)

// Mount returns an empty disk and its folder, which last as long as the test.
// Without FUSE the test is skipped, or in CI fails.
func Mount(t testing.TB) (*disk.Disk, string) {
	t.Helper()
	dir := t.TempDir()
	d, err := disk.Mount(dir)
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Errorf("unmount the disk: %v", err)
		}
	})
	return d, dir
}
