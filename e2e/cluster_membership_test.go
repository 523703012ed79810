package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func (f *fleet) awaitServers(count, tolerance int) {
	f.t.Helper()
	f.WaitStatus(fmt.Sprintf("%d servers that tolerate %d failures", count, tolerance), func(status spec.ClusterStatus) error {
		if len(status.Servers) != count || status.Tolerance != tolerance {
			return fmt.Errorf("it tolerates %d with %v", status.Tolerance, status.Servers)
		}
		return nil
	})
}

func (f *fleet) wantText(text string, words ...string) {
	f.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			f.t.Fatalf("%q is missing from:\n%s", word, text)
		}
	}
}

// wantExit waits for a node to stop by itself and say why.
func (f *fleet) wantExit(node *testcluster.Node, words ...string) {
	f.t.Helper()
	if code := node.Wait(); code != 1 {
		f.t.Fatalf("%s exited with %d, want 1", node.Name, code)
	}
	f.wantText(node.Log(), words...)
}

func (f *fleet) wantFailure(code int, args []string, words ...string) {
	f.t.Helper()
	result := f.CLI(args...)
	if result.Code != code {
		f.t.Fatalf("%v exited with %d, want %d: %s", args, result.Code, code, result.Stderr)
	}
	f.wantText(result.Stderr, words...)
}

func (f *fleet) runOne(run string) {
	f.t.Helper()
	f.submit(run, `jobs: [{id: main, command: note ran $TITAN_RUN}]`)
	f.awaitRun(run, spec.RunCompleted)
}

func TestClusterGrowsIsMendedAndShrinks(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 1, Workers: 1, Secure: true, ServerArgs: longWorkerTimeout})
	f.runOne("first")
	for size := 3; size <= 5; size += 2 {
		f.NewServer().Start()
		f.NewServer().Start()
		f.awaitServers(size, size/2)
	}
	f.api = f.Client()

	// A wiped server takes the place of its former self, and a dead one is removed by hand.
	wiped, dead := f.Servers[1], f.Servers[2]
	wiped.Wipe()
	wiped.Start()
	wiped.WaitReady()
	dead.Kill()
	f.awaitServers(5, 1)
	f.MustCLI("cluster", "remove", dead.Name)
	f.awaitServers(4, 1)

	first := f.Servers[0]
	testcluster.Until(t, "the first server to lead", func() bool { return f.CLI("cluster", "transfer", first.Name).Code == 0 })
	f.MustCLI("cluster", "remove", first.Name)
	f.wantExit(first, "was removed")
	f.awaitServers(3, 1)

	f.Servers[3].Kill()
	f.wantFailure(1, []string{"cluster", "remove", wiped.Name}, "would lose the majority", f.Servers[3].Name)
	f.runOne("last")
	f.awaitRun("first", spec.RunCompleted)
	f.WaitConverged()
}

func TestClusterComesBackOnNewAddresses(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: longWorkerTimeout})
	f.runOne("before")
	for _, server := range f.Servers {
		server.Kill()
		server.Move()
	}
	for _, server := range f.Servers {
		server.Start()
	}
	f.Workers[0].Restart()
	f.WaitHealthy()
	f.api = f.Client()
	f.awaitRun("before", spec.RunCompleted)
	f.runOne("after")
	f.wantNoted("ran", 2)
	f.WaitConverged()
}

func TestClusterRefusesNodesOfAnotherCluster(t *testing.T) {
	f := startFleet(t, testcluster.Options{})
	other := testcluster.Start(t, testcluster.Options{})
	secure := testcluster.Start(t, testcluster.Options{Secure: true})

	stranger := other.Servers[0]
	stranger.Join = []string{f.Servers[0].Address()}
	stranger.Restart()
	server, worker := f.NewServer(), f.NewWorker()
	for _, node := range []*testcluster.Node{server, worker} {
		node.Join = []string{secure.Servers[0].Address()}
		node.Start()
	}
	f.wantExit(stranger, "belongs to cluster", "correct --join")
	f.wantExit(server, "credentials")
	f.wantExit(worker, "credentials")
	f.awaitServers(1, 0)
}

func TestClusterServerRefusesAFolderThatItCannotTrust(t *testing.T) {
	f := startFleet(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: longWorkerTimeout})
	f.runOne("before")
	follower := f.Followers()[0]

	second := f.NewServer()
	second.DataDir = follower.DataDir
	second.Start()
	f.wantExit(second, "in use by another process")

	follower.Kill()
	format, log := filepath.Join(follower.DataDir, "raft", "format"), filepath.Join(follower.DataDir, "raft", "log.db")
	for _, damage := range []struct {
		do    func() error
		words []string
	}{
		{func() error { return os.Truncate(log, 10_000) }, []string{"is damaged", "truncated", "move the folder away"}},
		{func() error { return os.WriteFile(format, []byte("99\n"), 0o600) }, []string{"has format 99", "newer release"}},
	} {
		if err := damage.do(); err != nil {
			t.Fatal(err)
		}
		follower.Start()
		f.wantExit(follower, damage.words...)
	}
	f.runOne("during")

	follower.Wipe()
	follower.Start()
	follower.WaitReady()
	f.awaitServers(3, 1)
	f.awaitRun("before", spec.RunCompleted)
	f.WaitConverged()
}
