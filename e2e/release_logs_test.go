//go:build release

package e2e

import (
	"testing"

	"github.com/titan/titan/spec"
)

func TestSideBySideLogsAreStoredOnceTheFormatAndTheWorkerAllow(t *testing.T) {
	f := newMixedFleet(t, 2, steadyLeader...)
	f.Workers[0].Binary = f.old
	f.StartAll()
	f.submit("r", `jobs:
  - {id: old, requirement: "host:w1", command: 'echo one; note began; hold end; echo two'}
  - {id: new, requirement: "host:w2", command: 'echo one; note began; hold end; echo two'}
`)
	f.awaitNoted("began", 2)
	f.wantText(f.CLI("job", "logs", "r/new", "--grep", "one").Stderr, "too new for the release")
	for _, n := range f.Servers {
		f.swap(n, thisRelease)
	}
	f.MustCLI("cluster", "upgrade")
	f.release("end")
	f.awaitRun("r", spec.RunCompleted)
	if got := f.MustCLI("job", "logs", "r/old", "--timestamps", "--grep", "tw"); got != "- two" {
		t.Errorf("the old worker's line is %q", got)
	}

	f.stop(f.Workers[1])
	if got := f.oldCLI("job", "logs", "r/new"); got.Stdout != "one\ntwo\n" || got.Stderr != "" {
		t.Errorf("the old titan reads a stored log as %+v", got)
	}
	f.stop(f.Workers[0])
	f.wantLog("r/old", "", false)
}
