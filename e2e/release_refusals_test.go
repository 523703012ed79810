//go:build release

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/internal/firstrelease"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

const upgradeCure = "titan cluster upgrade"

// steadyLeader keeps a busy machine from causing an election, where a refusal depends on who leads.
var steadyLeader = []string{"--election-timeout", "3s"}

// wantRefusedEverywhere sends a command to each server in turn, since either release may receive it.
func (f mixedFleet) wantRefusedEverywhere(args []string, words ...string) {
	f.t.Helper()
	for _, n := range f.Servers {
		result := f.CLI(append([]string{"--server", n.URL()}, args...)...)
		if result.Code == 0 {
			f.t.Fatalf("%s accepted %v", n.Name, args)
		}
		f.wantText(result.Stderr, words...)
	}
}

func TestSideBySideAnUpgradeIsRefusedByName(t *testing.T) {
	f := newMixedFleet(t, 0, steadyLeader...)
	s1, s2, s3 := f.Servers[0], f.Servers[1], f.Servers[2]
	// One old founder is enough for format 1.
	s1.Binary, s2.Binary = thisRelease, thisRelease
	f.StartAll()
	upgrade := []string{"cluster", "upgrade"}

	f.makeLeader(s3)
	f.wantFormat(1)
	f.wantRefusedEverywhere(upgrade, "s3", upgradeCure)
	f.wantText(f.MustCLI("cluster", "status", "--server", s3.URL(), "--json"), `"format": 1`)
	// With no SDK to explain, the new server does.
	f.wantText(f.raw(s1).do("POST /v1/cluster/upgrade", "").want(409).body, "s3", upgradeCure)
	f.raw(s1).as("titan_WRONG").do("POST /v1/cluster/upgrade", "").want(401)
	var status spec.ClusterStatus
	if err := s1.Get("/v1/cluster", &status); err != nil {
		t.Fatal(err)
	}
	formats := map[string]int{"cluster": status.Format}
	for _, server := range status.Servers {
		formats[server.Name] = server.Format
	}
	if want := map[string]int{"cluster": 1, "s1": fsm.Format, "s2": fsm.Format, "s3": 1}; !maps.Equal(formats, want) {
		t.Errorf("the formats are %v, want %v", formats, want)
	}

	f.makeLeader(s1)
	f.wantRefusedEverywhere(upgrade, "s3", upgradeCure)
	f.swap(s3, thisRelease)
	f.wantUpgrade(spec.FormatUpgrade{From: 1, To: fsm.Format, DryRun: true}, "--dry-run")
	f.swap(s2, f.old)
	f.wantRefusedEverywhere(upgrade, "s2", upgradeCure)
	f.wantFormat(1)
}

func TestSideBySideAnOldServerIsTurnedAwayAfterTheUpgrade(t *testing.T) {
	f := newMixedFleet(t, 0)
	f.StartAll()
	f.mustOldCLI("kv", "put", "kept", "from the first release")
	f.wantText(f.MustCLI("cluster", "backup", "from-old-servers.backup"), "wrote from-old-servers.backup")
	for _, n := range f.Servers {
		f.swap(n, thisRelease)
	}
	f.MustCLI("cluster", "backup", "format1.backup")
	returning := f.Servers[2]
	f.stop(returning)
	missedUpgrade := filepath.Join(f.Dir, "missed-upgrade")
	if err := os.CopyFS(missedUpgrade, os.DirFS(returning.DataDir)); err != nil {
		t.Fatal(err)
	}
	f.swap(returning, thisRelease)
	f.wantUpgrade(spec.FormatUpgrade{From: 1, To: fsm.Format})
	f.wantFormat(fsm.Format)

	turnedAway := []string{"(release " + firstrelease.Commit + ") supports only up to 1", "start it with release"}
	wantExit := func(n *testcluster.Node, dir string, words ...string) {
		t.Helper()
		before := len(n.Log())
		n.Binary, n.DataDir = f.old, dir
		n.Start()
		f.wantExit(n)
		f.wantText(n.Log()[before:], words...)
	}
	f.stop(returning)
	own := returning.DataDir
	wantExit(returning, own, "has format 2", "run the newer release")
	wantExit(returning, missedUpgrade, turnedAway...)
	wantExit(returning, filepath.Join(f.Dir, "empty"), turnedAway...)
	returning.DataDir = own
	f.swap(returning, thisRelease)
	fourth := f.NewServer()
	wantExit(fourth, fourth.DataDir, turnedAway...)
	f.awaitServers(3, 1)
	f.WaitConverged()

	f.WriteFile("shipped.txt", "a stored file")
	f.MustCLI("workflow", "apply", f.WriteFile("ships.yaml", "{name: ships, files: [shipped.txt], jobs: [{id: main, command: cat shipped.txt}]}"))
	f.wantText(f.MustCLI("cluster", "backup", "with-files.backup"), ", with ", "stored file")
	f.mustOldCLI("cluster", "backup", "format2.backup")
	refused := f.oldCLI("cluster", "restore", "format2.backup", "--data-dir", "refused")
	if _, err := os.Stat(filepath.Join(f.Dir, "refused")); refused.Code == 0 || err == nil {
		t.Errorf("the first release took a backup of format 2: %+v", refused)
	}
	f.wantText(refused.Stderr, "has format 2", "upgrade this server", "nothing was changed")

	// The way back is the backup that this release took before the upgrade.
	for _, n := range f.Servers {
		n.Wipe()
	}
	f.mustOldCLI("cluster", "restore", "format1.backup", "--data-dir", fourth.DataDir)
	f.swap(fourth, f.old)
	f.wantText(f.mustOldCLI("kv", "get", "kept"), "from the first release")
}
