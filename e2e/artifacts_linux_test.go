package e2e

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestArtifactsOfAnotherUserAreOnlyWhatThatUserCanRead(t *testing.T) {
	t.Parallel()
	if _, err := user.Lookup("nobody"); err != nil || os.Geteuid() != 0 {
		t.Skip("running jobs as another account needs root and the account nobody")
	}
	p := startPipeline(t, testcluster.Options{})
	private, open := p.WriteFile("closed/private", "root's"), p.WriteFile("open/own", "")
	p.check(os.Link(private, filepath.Dir(open)+"/hard"))
	for path, mode := range map[string]os.FileMode{filepath.Dir(p.Dir): 0o755, p.Dir: 0o755, filepath.Dir(open): 0o755, filepath.Dir(private): 0o700, private: 0o640} {
		p.check(os.Chmod(path, mode))
	}
	p.AddWorker("--user", "nobody")
	p.submit("r", fmt.Sprintf(`jobs:
  - {id: make, command: "mkdir -p d/e swapped; echo mine >d/e/f; chmod 600 d/e/f", artifacts: d}
  - {id: use, depends_on: make, inputs: {D: make/d}, command: 'echo more >>"$D/e/f" && touch "$D/new" && cat "$D/e/f"'}
  - {id: swap, depends_on: make, dir: swapped, command: "cd ..; rmdir swapped; ln -s %s swapped", artifacts: private}
  - {id: hard, dir: %s, command: "true", artifacts: hard}`, filepath.Dir(private), filepath.Dir(open)))
	p.awaitRun("r", spec.RunFailed)
	for _, id := range []string{"swap", "hard"} {
		p.wantReason(p.awaitJob("r", id, spec.JobFailed), "permission denied")
	}
	p.wantShell(`$titan job logs r/use; $titan artifact list r --json | grep '"path"'`, `mine more "path": "d/e/f",`)
}

func TestAFullDiskOnEitherSideFailsTheJobThatMovesFiles(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1})
	small := p.NewWorker("--tags", "small", "--exclusive")
	mountSmallDisk(t, small.DataDir)
	small.Start()
	p.submit("r", `jobs:
  - {id: make, command: "head -c 3000000 /dev/zero >large; echo fits >small", artifacts: [large, small]}
  - {id: large, requirement: small, depends_on: make, inputs: {IN: make/large}, command: "true"}
  - {id: small, requirement: small, depends_on: [make, large], when: always, inputs: {IN: make/small}, command: 'note got $(cat "$IN")'}`)
	p.awaitRun("r", spec.RunFailed)
	p.wantReason(p.job("r", "large"), "make/large has 3000000 bytes, and the disk of worker w2 has")
	p.wantNoted("got ", "fits")

	server := p.Servers[0]
	server.Args = append(server.Args, "--disk-reserve", "1000000GiB")
	server.Restart()
	p.submit("full", `jobs: [{id: a, command: "echo a >a", artifacts: a}, {id: b, command: "true"}]`)
	p.awaitRun("full", spec.RunFailed)
	p.wantReason(p.job("full", "a"), "no room for stored files")
	p.awaitJob("full", "b", spec.JobCompleted)
}
