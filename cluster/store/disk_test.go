package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/disk/disktest"
	"github.com/titan/titan/chaos/storesim"
	"github.com/titan/titan/cluster/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The journal's invariant, and the folder's: see storesim. "make sim" runs more seeds.
func TestAFolderKeepsWhatItAcknowledgedOnADiskThatFails(t *testing.T) {
	t.Parallel()
	d, dir := disktest.Mount(t)
	counts := storesim.Counts{}
	for seed := range uint64(12) {
		var trace bytes.Buffer
		if err := storesim.Run(d, dir, seed, counts, &trace); err != nil {
			t.Fatalf("seed %d:\n%s%v", seed, &trace, err)
		}
	}
	for _, event := range []string{"power cut", "failed append", "failed vote", "failed snapshot", "told to stop"} {
		if counts[event] == 0 {
			t.Errorf("no seed had a %q: %v", event, counts)
		}
	}
}

// The first release made its folder without syncing the one above, and mv does not either.
func TestAFolderWhoseNameWasNeverSyncedOutlastsAPowerCut(t *testing.T) {
	t.Parallel()
	serverOf := func(dir string) string {
		f, err := store.Open(dir, store.Hooks{})
		must(t, err)
		must(t, f.Close())
		return f.Identity().Server
	}
	d, dir := disktest.Mount(t)
	made, moved := filepath.Join(dir, "made"), filepath.Join(dir, "moved")
	for seed := range uint64(8) {
		must(t, d.Erase())
		want := serverOf(made)
		must(t, os.Rename(made, moved))
		serverOf(moved)
		must(t, d.CutPower(seed))
		if got := serverOf(moved); got != want {
			t.Fatalf("seed %d: server %s came back as %s", seed, want, got)
		}
	}
}

func TestASnapshotThatFailsGivesItsSpaceBack(t *testing.T) {
	t.Parallel()
	d, dir := disktest.Mount(t)
	f, err := store.Open(dir, store.Hooks{})
	must(t, err)
	defer f.Close()
	_, addresses := raft.NewInmemTransport("")
	sink, err := f.Snapshots().Create(raft.SnapshotVersionMax, 1, 1, raft.Configuration{}, 1, addresses)
	must(t, err)
	// Held open, as Raft holds it.
	content, err := os.Open(filepath.Join(dir, "raft", "snapshots", sink.ID()+".tmp", "state.bin"))
	must(t, err)
	defer content.Close()
	_, err = sink.Write(make([]byte, 1<<20))
	must(t, errors.Join(err, d.Set(disk.Condition{Full: true})))
	if _, err := sink.Write(make([]byte, 1<<20)); err == nil || sink.Cancel() == nil || !errors.Is(f.Failure(), syscall.ENOSPC) {
		t.Fatalf("the write got %v, and the folder says %v", err, f.Failure())
	}
	info, err := content.Stat()
	must(t, err)
	if left, _ := os.ReadDir(filepath.Join(dir, "raft", "snapshots")); info.Size() > 0 || len(left) > 0 {
		t.Errorf("%d bytes and %v are left", info.Size(), left)
	}
}
