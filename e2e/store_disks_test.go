package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// copyOf returns the path of a server's copy of the artifact with that content, or "".
func copyOf(server *testcluster.Node, content string) string {
	paths, _ := filepath.Glob(server.DataDir + "/blobs/*/0-*-" + blob.Sum([]byte(content)).String())
	return strings.Join(paths, " ")
}

func (f *fleet) awaitCopies(content string, servers ...*testcluster.Node) {
	f.t.Helper()
	testcluster.Eventually(f.t, fmt.Sprintf("good copies of %q", content), func() error {
		for _, server := range servers {
			if data, _ := os.ReadFile(copyOf(server, content)); string(data) != content {
				return fmt.Errorf("%s has %q", server.Name, data)
			}
		}
		return nil
	})
}

func (f *fleet) damageCopies(content string, servers ...*testcluster.Node) {
	f.t.Helper()
	for _, server := range servers {
		if err := os.WriteFile(copyOf(server, content), []byte(strings.ToUpper(content)), 0o600); err != nil {
			f.t.Fatal(err)
		}
	}
}

func (f *fleet) wantArtifact(job, content string) {
	f.t.Helper()
	if got := f.MustCLI("artifact", "get", job, "out", "-o", "-"); got != content {
		f.t.Fatalf("%s made %q, want %q", job, got, content)
	}
}

func TestStoredFilesOutlastDamageAndEveryServer(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true, ServerArgs: slices.Concat(longWorkerTimeout, archiveSoon)})
	wantRecords, wantFiles := f.archiveSample()
	f.submit("r", `jobs:
  - {id: read, command: printf read >out, artifacts: [out]}
  - {id: unread, command: printf unread >out, depends_on: read, artifacts: [out]}
  - {id: doomed, command: printf doomed >out, depends_on: unread, artifacts: [out]}
  - {id: large, command: "head -c 9000000 /dev/urandom >big; note sum $(cksum <big); echo made it", artifacts: [big]}
  - {id: child, command: 'note sum $(cksum <"$BIG")', depends_on: large, inputs: {BIG: large/big}, requirement: "host:w2"}`)
	for _, job := range []string{"read", "unread", "doomed"} {
		f.awaitJob("r", job, "completed: completed")
		f.awaitCopies(job, f.Servers...)
	}
	f.awaitJob("r", "large", "completed: completed")
	if code := f.Workers[0].Terminate(); code != 0 {
		t.Fatalf("the worker exited with %d", code)
	}

	// A reader gets good bytes, and leaves good copies behind it.
	leader, followers := f.Leader(), f.Followers()
	f.damageCopies("read", leader, followers[0])
	f.wantArtifact("r/read", "read")
	f.awaitCopies("read", leader)

	// What nobody reads is for verify to find.
	f.damageCopies("unread", followers[0])
	if err := os.Remove(copyOf(followers[1], "unread")); err != nil {
		t.Fatal(err)
	}
	f.wantText(f.MustCLI("store", "verify"), "lost blobs: 0")
	for _, server := range f.Servers {
		if data, _ := os.ReadFile(copyOf(server, "unread")); string(data) != "unread" {
			t.Errorf("after verify, %s has %q", server.Name, data)
		}
	}
	f.damageCopies("doomed", f.Servers...)
	wantLoss := func(what string) {
		t.Helper()
		if verify := f.CLI("store", "verify"); verify.Code != 1 {
			t.Fatalf("with a blob lost, verify gives %+v", verify)
		} else {
			f.wantText(verify.Stdout, "lost blobs: 1", what+" in tenant default")
		}
	}
	wantLoss("the artifacts of r/doomed")
	var status spec.StoreStatus
	if f.JSON(&status, "store", "status"); status.Copies != 0 || slices.ContainsFunc(status.Servers, func(s spec.StoreServer) bool { return s.Damaged != 1 }) {
		t.Errorf("with a blob lost, the status is %+v", status)
	}

	// Each server goes as soon as the one before it counts as ready.
	for _, server := range f.Servers {
		server.Wipe()
		server.Start()
		server.WaitReady()
		if copyOf(server, "unread") == "" {
			t.Fatalf("%s is ready without its files", server.Name)
		}
	}
	wantRecords("on new servers")
	wantFiles("on new servers")
	f.AddWorker()
	f.awaitRun("r", spec.RunCompleted)
	f.awaitArchived("runs", 2)
	if sums := f.noted("sum"); len(sums) != 2 || sums[0] != sums[1] {
		t.Errorf("the parent and the child saw %q", sums)
	}
	f.wantArtifact("r/unread", "unread")
	f.wantText(f.MustCLI("job", "logs", "r/large"), "made it")
	wantLoss("the artifacts or logs of run r")
}

func TestCollectionRemovesExactlyWhatNothingRefersTo(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: []string{"--collect-every", "300ms"}})
	server := f.Servers[0]
	awaitCollected := func(content string) {
		t.Helper()
		testcluster.Until(t, content+" to be collected", func() bool { return copyOf(server, content) == "" })
	}
	const same = `jobs: [{id: make, command: printf same >out, artifacts: [out]}]`
	for _, run := range []string{"deleted", "twin"} {
		f.submit(run, same)
		f.awaitRun(run, spec.RunCompleted)
	}
	f.submit("cancelled", `jobs:
  - {id: make, command: printf cancelled >out, artifacts: [out]}
  - {id: use, command: 'note waits; hold go; note got $(cat "$IN")', depends_on: make, inputs: {IN: make/out}}`)
	f.submit("retried", `jobs: [{id: make, command: 'printf try$TITAN_ATTEMPT >out; test $TITAN_ATTEMPT = 2', retries: 0, artifacts: [out]}]`)
	f.awaitRun("retried", spec.RunFailed)
	f.awaitNoted("waits", 1)
	f.cancel("cancelled")
	f.awaitRun("cancelled", spec.RunCancelled)
	f.MustCLI("run", "delete", "deleted")
	testcluster.Until(t, "one of two equal files to go", func() bool { return !strings.Contains(copyOf(server, "same"), " ") })
	f.wantArtifact("retried/make", "try1")

	f.MustCLI("run", "retry", "retried")
	f.awaitRun("retried", spec.RunCompleted)
	awaitCollected("try1")
	f.release("go")
	f.MustCLI("run", "retry", "cancelled")
	f.awaitRun("cancelled", spec.RunCompleted)
	f.wantArtifact("retried/make", "try2")
	f.wantArtifact("twin/make", "same")
	f.wantNoted("got cancelled", 1)
	f.MustCLI("store", "verify")

	for _, run := range []string{"twin", "cancelled", "retried"} {
		f.MustCLI("run", "delete", run)
	}
	testcluster.Eventually(t, "the folder to be empty", func() error {
		if left, _ := filepath.Glob(server.DataDir + "/blobs/*/*"); len(left) > 0 {
			return fmt.Errorf("it holds %v", left)
		}
		return nil
	})
}

func TestServersAtTheirReserveTakeNoFilesAndGoOn(t *testing.T) {
	noRoom := []string{"--disk-reserve", "1000000GiB"}
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: longWorkerTimeout})
	restart := func(server *testcluster.Node, args ...string) {
		server.Args = slices.Concat(longWorkerTimeout, args)
		server.Restart()
		server.WaitReady()
	}
	const workflow = `jobs: [{id: make, command: printf $TITAN_RUN >out, retries: 0, artifacts: [out]}]`
	s1, s2, s3 := f.Servers[0], f.Servers[1], f.Servers[2]

	restart(s3, noRoom...)
	f.submit("one", workflow)
	f.awaitRun("one", spec.RunCompleted)
	var status spec.StoreStatus
	if f.JSON(&status, "store", "status"); status.Copies != 2 || status.Servers[2].Missing == 0 || status.Servers[2].Blobs != 0 {
		t.Errorf("with one disk full, the status is %+v", status)
	}
	f.wantFailure(1, []string{"cluster", "remove", s1.Name}, "too few copies", s3.Name, "--disk-reserve")
	f.wantFailure(1, []string{"store", "verify"}, "server s3 still lacks")
	s4 := f.NewServer(noRoom...)
	s4.Start()
	testcluster.Until(t, "the leader to say why s4 has no vote", func() bool { return strings.Contains(f.Leader().Log(), "it lacks stored files") })
	f.MustCLI("cluster", "remove", s4.Name)
	f.wantExit(s4, "was removed")

	restart(s2, noRoom...)
	f.submit("two", workflow)
	f.wantText(f.awaitJob("two", "make", "failed: failed").Attempts[0].Error, "no room", "--disk-reserve")
	f.runOne("plain")
	f.wantArtifact("one/make", "one")

	restart(s3)
	f.awaitCopies("one", s3)
	f.MustCLI("run", "retry", "two")
	f.awaitRun("two", spec.RunCompleted)

	// A voter that comes back is not counted on until it has compared its files.
	follower := f.Followers()[0]
	follower.Kill()
	folder := filepath.Join(follower.DataDir, "blobs")
	if err := errors.Join(os.RemoveAll(folder), os.Symlink("blobs", folder)); err != nil {
		t.Fatal(err)
	}
	follower.Start()
	testcluster.Until(t, "the follower to lack only its files", func() bool {
		return strings.Contains(fmt.Sprint(follower.Get("/readyz", nil)), "catching up on stored files")
	})
	f.awaitServers(3, 0)
	if err := os.Remove(folder); err != nil {
		t.Fatal(err)
	}
	f.awaitServers(3, 1)
}
