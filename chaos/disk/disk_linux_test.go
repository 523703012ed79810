package disk_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/disk/disktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func block(fill byte) []byte { return bytes.Repeat([]byte{fill}, 4096) }

func syncPath(t *testing.T, path string) {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	must(t, errors.Join(file.Sync(), file.Close()))
}

// create returns an open file of two blocks of "a", all of which is synced.
func create(t *testing.T, dir string) *os.File {
	t.Helper()
	file, err := os.Create(filepath.Join(dir, "file"))
	must(t, err)
	t.Cleanup(func() { file.Close() })
	_, err = file.Write(append(block('a'), block('a')...))
	must(t, errors.Join(err, file.Sync()))
	syncPath(t, dir)
	return file
}

func writeAt(file *os.File, fill byte, number int64) error {
	_, err := file.WriteAt(block(fill), number*4096)
	return err
}

func TestAPowerCutKeepsWhatWasSyncedAndAnyPartOfTheRest(t *testing.T) {
	d, dir := disktest.Mount(t)
	seen := map[string]bool{}
	for seed := range uint64(60) {
		must(t, d.Erase())
		file := create(t, dir)
		must(t, errors.Join(writeAt(file, 'b', 0), writeAt(file, 'c', 1), file.Close()))
		must(t, os.Mkdir(filepath.Join(dir, "unsynced"), 0o700))
		must(t, d.CutPower(seed))

		data, err := os.ReadFile(file.Name())
		must(t, err)
		first, second := bytes.Count(data[:4096], []byte("b")), bytes.Count(data[4096:], []byte("c"))
		if first%512 != 0 || second%512 != 0 || first+second+bytes.Count(data, []byte("a")) != 8192 {
			t.Fatalf("seed %d left %q", seed, data)
		}
		_, err = os.Stat(filepath.Join(dir, "unsynced"))
		for outcome, holds := range map[string]bool{
			"dropped": first+second == 0, "kept": first+second == 8192, "reordered": first == 0 && second == 4096,
			"torn": first%4096 != 0, "name kept": err == nil, "name lost": err != nil,
		} {
			if holds {
				seen[outcome] = true
			}
		}
	}
	if len(seen) != 6 {
		t.Errorf("of six outcomes, only these came about: %v", seen)
	}
}

func TestWhatAFailedSyncLostIsServedUntilItLeavesTheCache(t *testing.T) {
	d, dir := disktest.Mount(t)
	file, lost := create(t, dir), 0
	for seed := range uint64(10) {
		must(t, errors.Join(writeAt(file, 'a', 0), file.Sync(), d.Arm(disk.Fault{OnlySyncs: true, Seed: seed}), writeAt(file, 'b', 0)))
		if err := file.Sync(); !errors.Is(err, syscall.EIO) {
			t.Fatalf("the sync got %v", err)
		}
		must(t, file.Sync())
		if data, err := os.ReadFile(file.Name()); err != nil || !bytes.HasPrefix(data, block('b')) {
			t.Fatalf("the cache does not hold the write: %v", err)
		}
		must(t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
		if data, _ := os.ReadFile(file.Name()); !bytes.HasPrefix(data, block('b')) {
			lost++
		}
	}
	if lost == 0 {
		t.Error("every failed sync had written everything")
	}
}

func TestAFullDiskRefusesNewBlocksOrAllWrites(t *testing.T) {
	d, dir := disktest.Mount(t)
	file := create(t, dir)
	must(t, errors.Join(d.Set(disk.Condition{Full: true}), writeAt(file, 'b', 1)))
	if err := writeAt(file, 'b', 2); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a new block got %v", err)
	}
	must(t, d.Set(disk.Condition{Full: true, CopyOnWrite: true}))
	if err := writeAt(file, 'b', 1); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("an old block got %v", err)
	}
	must(t, errors.Join(d.Heal(), writeAt(file, 'b', 2)))
}

func TestALastingFaultFailsAllThatFollows(t *testing.T) {
	d, dir := disktest.Mount(t)
	file := create(t, dir)
	must(t, errors.Join(d.Arm(disk.Fault{After: 1, Lasting: true}), writeAt(file, 'b', 0)))
	for _, err := range []error{file.Sync(), writeAt(file, 'c', 0), os.Remove(file.Name())} {
		if !errors.Is(err, syscall.EIO) {
			t.Errorf("got %v", err)
		}
	}
	if struck, err := d.Struck(); !struck || err != nil {
		t.Errorf("Struck got %v, %v", struck, err)
	}
}
