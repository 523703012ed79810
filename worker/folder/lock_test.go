package folder

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// lockAsFirstRelease makes the system calls by which 43c02fb locks a folder.
func lockAsFirstRelease(t *testing.T, dir string) (*os.File, error) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(dir, "worker.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file, unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
}

func TestThisReleaseAndTheFirstKeepEachOtherOut(t *testing.T) {
	dir := t.TempDir()
	old, err := lockAsFirstRelease(t, dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "in use by another worker") {
		t.Fatalf("beside the first release: %v", err)
	}
	if err := old.Close(); err != nil {
		t.Fatal(err)
	}
	f, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := lockAsFirstRelease(t, dir); !errors.Is(err, unix.EWOULDBLOCK) {
		t.Errorf("the first release got %v", err)
	}
}

// A job that held the lock would keep out the successor of a killed worker, whose
// task it is to kill that job.
func TestAChildProcessDoesNotInheritTheLock(t *testing.T) {
	f, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("this system does not name a process's open files")
	}
	open, err := exec.Command("ls", "-l", "/proc/self/fd/").Output()
	if err != nil || !strings.Contains(string(open), os.DevNull) || strings.Contains(string(open), "worker.lock") {
		t.Errorf("a child has these files open: %s, %v", open, err)
	}
}

func TestALockFileThatCannotBeOpenedIsNamed(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "worker.lock")
	if err := os.Mkdir(file, 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || err.Error() != "lock data folder: open "+file+": is a directory" {
		t.Errorf("got %v", err)
	}
}
