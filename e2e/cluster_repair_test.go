package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// interrupted leaves two attempts running, of which only one may be repeated.
const interrupted = `
jobs:
  - {id: again, command: note fence $TITAN_FENCE; hold repaired}
  - {id: once, command: note once; hold repaired, on_lost: fail}`

// wantCarriedOn checks a repaired cluster against what its notes promise.
func (f *fleet) wantCarriedOn() {
	f.t.Helper()
	highest := uint64(0)
	for _, fence := range f.noted("fence") {
		value, _ := strconv.ParseUint(fence, 10, 64)
		highest = max(highest, value)
	}
	f.release("repaired")
	f.Workers[0].Start()
	f.awaitRun("ended", spec.RunCompleted)
	f.awaitJob("interrupted", "once", "failed: lost")
	again := f.awaitJob("interrupted", "again", "completed: lost completed")
	if fence := again.Attempts[1].Fence; fence <= highest || fence >= 1<<53 {
		f.t.Errorf("the fence is %d after %d", fence, highest)
	}
	f.wantNoted("once", 1)
	f.wantNoted("ran", 1)
}

func TestClusterIsRestoredFromABackup(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true, ServerArgs: longWorkerTimeout})
	f.runOne("ended")
	if err := f.api.PutSecret(t.Context(), "password", "sesame"); err != nil {
		t.Fatal(err)
	}
	f.submit("interrupted", interrupted)
	f.awaitNoted("fence", 1)
	f.awaitNoted("once", 1)
	backup := filepath.Join(f.Dir, "titan.backup")
	f.MustCLI("cluster", "backup", backup, "--server", f.Followers()[0].URL())
	f.submit("too-late", `jobs: [{id: main, command: note fence $TITAN_FENCE}]`)
	f.awaitRun("too-late", spec.RunCompleted)
	f.Workers[0].Kill()
	for _, server := range f.Servers {
		server.Kill()
	}

	first := f.Servers[0]
	restore := func(file string, flags ...string) []string {
		return append([]string{"cluster", "restore", file, "--data-dir", first.DataDir}, flags...)
	}
	f.wantFailure(1, restore(backup), "already holds a server's data")
	for _, server := range f.Servers {
		server.Wipe()
	}
	whole, err := os.ReadFile(backup)
	if err != nil {
		t.Fatal(err)
	}
	f.wantFailure(1, restore(f.WriteFile("short", string(whole[:len(whole)-1]))), "cut short", "nothing was changed")
	f.MustCLI("cluster", "init", "other")
	f.wantFailure(1, restore(backup, "--credentials", "other/server.pem"), "sealed with data key")
	f.wantText(f.MustCLI(restore(backup, "--dry-run")...), "running at that time: 2", "may run again", "nothing was changed")
	if _, err := os.Stat(first.DataDir); err == nil {
		t.Fatal("a refusal or a dry run made the folder")
	}

	f.MustCLI(restore(backup, "--credentials", first.Credentials)...)
	first.Start()
	first.WaitReady()
	for _, server := range f.Servers[1:] {
		server.Start()
	}
	f.awaitServers(3, 1)
	f.wantCarriedOn()
	f.wantFailure(1, []string{"run", "status", "too-late"}, "too-late")
	f.submit("secret", `jobs: [{id: main, command: test "$WORD" = sesame, secrets: {WORD: password}}]`)
	f.awaitRun("secret", spec.RunCompleted)
	f.WaitConverged()
}

func TestClusterIsRecoveredFromOneSurvivor(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: longWorkerTimeout})
	f.runOne("ended")
	f.submit("interrupted", interrupted)
	f.awaitNoted("fence", 1)
	f.awaitNoted("once", 1)
	f.WaitConverged()

	// The two that start afresh with their old flags must not form a cluster.
	survivor, wiped := f.Servers[0], f.Servers[1:]
	for _, server := range wiped {
		server.Wipe()
	}
	for _, server := range wiped {
		server.Start()
	}
	for _, server := range wiped {
		server.WaitLog("titan cluster recover")
		if server.Get("/readyz", nil) == nil {
			t.Fatalf("%s is ready", server.Name)
		}
	}
	f.wantText(f.MustCLI("run", "status", "ended", "--stale", "--server", survivor.URL()), "completed")

	recovery := []string{"cluster", "recover", "--data-dir", survivor.DataDir}
	f.wantFailure(1, recovery, "in use by another process")
	f.wantFailure(1, []string{"cluster", "recover", "--data-dir", f.Dir}, "not a server's data folder")
	survivor.Kill()
	f.Workers[0].Kill()
	f.wantText(f.MustCLI(append(recovery, "--dry-run")...), "running at that time: 2", "nothing was changed")
	f.wantText(f.MustCLI(recovery...), "may run again", "old data is kept")
	survivor.Start()
	f.awaitServers(3, 1)
	f.wantCarriedOn()
	f.WaitConverged()
	f.WaitStatus("the survivor to have its name", func(status spec.ClusterStatus) error {
		if status.Servers[0].Name != survivor.Name || status.Servers[0].Address != survivor.Address() {
			return fmt.Errorf("it is %v", status.Servers[0])
		}
		return nil
	})
}
