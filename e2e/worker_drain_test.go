package e2e

import (
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

func TestWorkerDrainNamesItsTimeout(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 2, WorkerArgs: []string{"--drain-timeout", "90s"}})
	if got := f.MustCLI("worker", "drain", "w1"); !strings.Contains(got, "--drain-timeout of 1m30s are killed") {
		t.Errorf("the output is %q", got)
	}
	var result map[string]string
	if f.JSON(&result, "worker", "drain", "w2"); result["name"] != "w2" || result["drain_timeout"] != "1m30s" {
		t.Errorf("the JSON is %v", result)
	}
	if help := f.MustCLI("worker", "drain", "--help"); !strings.Contains(help, "25s") {
		t.Errorf("the help is %q", help)
	}
}
