package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/titan/titan/internal/testcluster"
)

func TestPipelineJobSaysThatItsWorkersAreUnhealthy(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	// With no room for files, the worker cannot write the input.
	f.submit("r", `jobs:
  - {id: part, each: [x], command: 'echo v=1 >>"$TITAN_OUTPUT"'}
  - {id: ask, type: gate, depends_on: part}
  - {id: sum, depends_on: ask, inputs: {IN: part.v}, command: "true"}`)
	f.awaitJob("r", "ask", "approval:")
	if err := unix.Prlimit(f.Workers[0].PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil); err != nil {
		t.Fatal(err)
	}
	f.MustCLI("job", "approve", "r/ask")
	testcluster.Until(t, "the job to name the cause", func() bool {
		return strings.Contains(f.MustCLI("job", "status", "r/sum"), "every worker that fits it is unhealthy")
	})
}
