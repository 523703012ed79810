package cli

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

func TestFollowingOutlastsEveryKindOfOutage(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: []string{"--worker-timeout", "2m"}})
	outages := []func(){
		func() {},
		func() { c.KillLeader().Start() },
		func() { c.WaitHealthy(); c.Leader().Pause() },
		func() {
			for _, server := range c.Servers {
				server.Kill()
			}
			for _, server := range c.Servers {
				server.Start()
			}
		},
	}
	// The job prints line N once the file N exists.
	script := `for n in 0 1 2 3; do until [ -e "$1/$n" ]; do sleep 0.05; done; echo "line $n"; done`
	c.MustCLI("job", "submit", "--id", "r", "--", "sh", "-c", script, "sh", c.Dir)

	var (
		outputs []*bufio.Scanner
		waits   []func() error
	)
	for _, args := range [][]string{{"run", "wait", "r", "--follow"}, {"job", "logs", "r/main", "--follow"}} {
		var stderr strings.Builder
		cmd := c.Command(args...)
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		outputs = append(outputs, bufio.NewScanner(stdout))
		waits = append(waits, func() error {
			if err := cmd.Wait(); err != nil {
				return fmt.Errorf("%v: %w\n%s", args, err, stderr.String())
			}
			return nil
		})
	}
	for n, outage := range outages {
		outage()
		c.WriteFile(fmt.Sprint(n), "")
		for i, lines := range outputs {
			if !lines.Scan() {
				t.Fatalf("the output ended before line %d: %v", n, waits[i]())
			}
			if want := fmt.Sprint("line ", n); lines.Text() != want {
				t.Fatalf("got %q, want %q", lines.Text(), want)
			}
		}
	}
	for i, lines := range outputs {
		if lines.Scan() {
			t.Errorf("got a further line, %q", lines.Text())
		}
		if err := waits[i](); err != nil {
			t.Error(err)
		}
	}
}

func TestWithoutAMajorityAWriteSaysSoAndAStaleReadWorks(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{Servers: 3})
	c.MustCLI("kv", "put", "k", "v")
	for _, follower := range c.Followers() {
		follower.Kill()
	}
	result := c.CLI("job", "submit", "--id", "maybe", "--", "true")
	if result.Code != exitUnreachable || result.Stdout != "" || !strings.Contains(result.Stderr, "no majority") || !strings.Contains(result.Stderr, "--id maybe") {
		t.Errorf("got %+v", result)
	}
	if got := c.MustCLI("kv", "get", "k", "--stale"); got != "v" {
		t.Errorf("got %q", got)
	}
}
