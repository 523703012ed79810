//go:build release

package e2e

import (
	"slices"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestSideBySideShippedFilesReachAnOldWorkerFromTheStore(t *testing.T) {
	f := newMixedFleet(t, 1)
	f.Workers[0].Binary = f.old
	f.StartAll()
	before, beforeDigest := writeProject(f.Cluster, "before", 1000, "")
	after, afterDigest := writeProject(f.Cluster, "after", spec.MaxBundleBytes-1<<20, "")
	large, largeDigest := writeProject(f.Cluster, "large", spec.MaxBundleBytes, "")

	// The new command line with old servers.
	f.MustCLI("workflow", "apply", before)
	f.wantText(f.CLI("job", "submit", large).Stderr, "titan cluster upgrade")
	for _, n := range f.Servers {
		f.swap(n, thisRelease)
	}
	testcluster.Until(t, "the upgrade", func() bool { return f.CLI("cluster", "upgrade").Code == 0 })

	f.mustOldCLI("workflow", "start", "before", "--wait")
	f.mustOldCLI("job", "submit", after, "--wait")
	f.mustOldCLI("job", "submit", after, "--wait")

	// A run gains large files while one of its jobs runs on the old worker.
	f.submit("grows", `jobs: [{id: first, command: note first; hold first}, {id: second, command: "true", depends_on: first}]`)
	f.awaitNoted("first", 1)
	f.MustCLI("job", "submit", large, "--into", "grows")
	f.release("first")
	f.wantText(f.awaitJob("grows", "second", "queued:").Reason, "large-shipped-files", "upgrade")
	f.AddWorker()
	f.awaitRun("grows", spec.RunCompleted)

	got := slices.Concat(f.noted("before"), f.noted("after"), f.noted("large"))
	if want := []string{beforeDigest, afterDigest, afterDigest, largeDigest}; !slices.Equal(got, want) {
		t.Errorf("the jobs saw %q, want %q", got, want)
	}
}
