package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func folderFormat(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, "raft", "format")) // a missing one matches no format
	return strings.TrimSpace(string(text))
}

// wantFormat checks the status, and waits for the folder of each running server.
func (f *fleet) wantFormat(format int) {
	f.t.Helper()
	var status spec.ClusterStatus
	if f.JSON(&status, "cluster", "status"); status.Format != format {
		f.t.Fatalf("the cluster has format %d, want %d", status.Format, format)
	}
	for _, n := range f.Servers {
		if n.Running() {
			testcluster.Until(f.t, fmt.Sprint(n.Name, "'s folder to have format ", format), func() bool { return folderFormat(n.DataDir) == fmt.Sprint(format) })
		}
	}
}

func (f *fleet) wantUpgrade(want spec.FormatUpgrade, flags ...string) {
	f.t.Helper()
	var got spec.FormatUpgrade
	if f.JSON(&got, slices.Concat([]string{"cluster", "upgrade"}, flags)...); got != want {
		f.t.Fatalf("cluster upgrade %v got %+v, want %+v", flags, got, want)
	}
}

func TestClusterStartsInTheNewestFormat(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3})
	f.wantFormat(fsm.Format)
	f.wantUpgrade(spec.FormatUpgrade{From: fsm.Format, To: fsm.Format})

	// A restored folder goes by the state alone.
	restored := filepath.Join(f.Dir, "restored")
	f.MustCLI("cluster", "backup", "saved")
	f.MustCLI("cluster", "restore", "saved", "--data-dir", restored)
	if got := folderFormat(restored); got != fmt.Sprint(fsm.Format) {
		t.Errorf("the state has format %s", got)
	}
}

func TestClusterKeepsItsFormatUntilItIsUpgraded(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, Format1: true})
	f.runOne("before")
	f.wantFormat(1)
	f.wantText(f.MustCLI("cluster", "status"), "run 'titan cluster upgrade'")
	f.wantUpgrade(spec.FormatUpgrade{From: 1, To: fsm.Format, DryRun: true}, "--dry-run")

	// The leader has heard a moment ago that this one is new enough.
	down := f.Followers()[0]
	down.Kill()
	f.wantFailure(1, []string{"cluster", "upgrade"}, "server "+down.Name+" does not answer")
	f.wantFailure(1, []string{"cluster", "upgrade", "--dry-run"}, "server "+down.Name+" does not answer")
	down.Start()
	f.WaitHealthy()
	f.wantFormat(1)

	f.wantUpgrade(spec.FormatUpgrade{From: 1, To: fsm.Format})
	f.wantFormat(fsm.Format)
	if text := f.MustCLI("cluster", "status"); strings.Contains(text, "cluster upgrade") {
		t.Errorf("the hint is still there:\n%s", text)
	}
	metrics, err := f.api.Metrics(t.Context(), down.Address())
	if err != nil {
		t.Fatal(err)
	}
	f.wantText(metrics, fmt.Sprintln("\ntitan_cluster_format", fsm.Format), fmt.Sprintln("\ntitan_supported_format", fsm.Format))
	down.Kill()
	f.wantUpgrade(spec.FormatUpgrade{From: fsm.Format, To: fsm.Format})
	f.runOne("after")
	f.WaitConverged()
}

func TestClusterKeepsItsFormatThroughARecovery(t *testing.T) {
	f := startFleet(t, testcluster.Options{Format1: true})
	server := f.Servers[0]
	for _, format := range []int{1, fsm.Format} {
		server.Kill()
		f.MustCLI("cluster", "recover", "--data-dir", server.DataDir)
		server.Start()
		server.WaitReady()
		f.wantFormat(format)
		f.MustCLI("cluster", "upgrade")
	}
}

func TestClusterOfDevUpgradesItself(t *testing.T) {
	f := newFleet(t, testcluster.Options{Format1: true})
	dir := filepath.Join(f.Dir, "dev")
	if err := os.CopyFS(filepath.Join(dir, "server"), os.DirFS(f.Servers[0].DataDir)); err != nil {
		t.Fatal(err)
	}
	workflow := f.WriteFile("format.yaml", `jobs: [{id: main, command: titan cluster upgrade --dry-run 2>&1}]`)
	f.wantText(f.MustCLI("dev", workflow, "--data-dir", dir, "--quiet"), fmt.Sprint("already has format ", fsm.Format))
}
