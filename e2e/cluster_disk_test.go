package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/disk/disktest"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestClusterNamesItsFullDisksAndCarriesOnOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	// Mounted first, so that they outlast the servers.
	var disks []*disk.Disk
	var folders []string
	for range 3 {
		d, dir := disktest.Mount(t)
		disks, folders = append(disks, d), append(folders, dir)
	}
	setDisks := func(condition disk.Condition) {
		for _, d := range disks {
			if err := d.Set(condition); err != nil {
				t.Fatal(err)
			}
		}
	}
	c := testcluster.New(t, testcluster.Options{Servers: 3})
	for i, server := range c.Servers {
		server.DataDir = filepath.Join(folders[i], "data")
	}
	c.StartAll()
	c.MustCLI("kv", "put", "before", "kept")

	setDisks(disk.Condition{Full: true, CopyOnWrite: true})
	const cause = "no space left on device"
	if refused := c.CLI("kv", "put", "during", "x"); refused.Code == 0 || !strings.Contains(refused.Stderr, cause) || strings.Contains(refused.Stderr, "no majority") {
		t.Errorf("a write got %+v", refused)
	}
	testcluster.Eventually(t, "the status names every disk", func() error {
		if status := c.CLI("cluster", "status"); strings.Count(status.Stdout, "no (disk: "+cause+")") != 3 {
			return fmt.Errorf("it is %+v", status)
		}
		return nil
	})

	setDisks(disk.Condition{})
	c.WaitHealthy()
	c.MustCLI("kv", "put", "after", "x")
	if got := c.MustCLI("kv", "get", "before"); got != "kept" {
		t.Errorf("the value is %q", got)
	}
	c.WaitConverged()
}

func TestASmallerSnapshotFollowsTheDeletionOfALargeRun(t *testing.T) {
	f := startFleet(t, testcluster.Options{Bulk: true})
	noise := make([]byte, 50_000)
	var workflow spec.Workflow
	for range 180 {
		_, _ = rand.Read(noise) // never fails
		job := spec.Job{ID: rand.Text(), Command: spec.Command{Shell: "true"}}
		job.Env = map[string]string{"NOISE": fmt.Sprintf("%x", noise)}
		workflow.Jobs = append(workflow.Jobs, job)
	}
	if _, err := f.api.Submit(t.Context(), spec.Submission{ID: "large", Workflow: &workflow}); err != nil {
		t.Fatal(err)
	}
	awaitSnapshot := func(what string, fits func(bytes int64) bool) {
		testcluster.Until(t, what, func() bool {
			files, _ := filepath.Glob(filepath.Join(f.Servers[0].DataDir, "raft/snapshots/*[0-9]/state.bin"))
			if len(files) != 1 {
				return false
			}
			info, err := os.Stat(files[0])
			return err == nil && fits(info.Size())
		})
	}
	awaitSnapshot("a snapshot holds the run", func(bytes int64) bool { return bytes > 6<<20 })
	f.cancel("large")
	f.MustCLI("run", "delete", "large")
	awaitSnapshot("a small one replaces it", func(bytes int64) bool { return bytes < 1<<20 })
}
