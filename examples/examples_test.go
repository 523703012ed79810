package examples

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// copyExample returns the workflow file of a copy of an example's folder.
func copyExample(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(name)); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "workflow.yaml")
}

func replaceIn(t *testing.T, path, old, replacement string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil || !strings.Contains(string(data), old) {
		t.Fatalf("%s does not hold %q: %v", path, old, err)
	}
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(data), old, replacement)), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestPrimes(t *testing.T) {
	t.Parallel()
	path, err := filepath.Abs("primes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	out := testcluster.New(t, testcluster.Options{}).MustCLI("dev", path, "--param", "LIMIT=100000")
	if !strings.HasSuffix(out, "There are 9592 primes below 100000.") {
		t.Errorf("got\n%s", out)
	}
}

func TestSort(t *testing.T) {
	t.Parallel()
	path, err := filepath.Abs("sort.yaml")
	if err != nil {
		t.Fatal(err)
	}
	c := testcluster.Start(t, testcluster.Options{Workers: 1})
	run := c.MustCLI("job", "submit", path, "--param", "LINES=10", "--wait")
	if got := c.MustCLI("artifact", "get", run+"/merge", "all.txt", "-o", "-"); got != "0\n1\n2\n3\n4\n5\n6\n7\n8\n9" {
		t.Errorf("got\n%s", got)
	}
}

func TestWordcount(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{Workers: 2, Slots: 1})
	path := copyExample(t, "wordcount")
	odd := filepath.Join(filepath.Dir(path), "texts", `a "quoted", $odd name.txt`)
	if err := os.WriteFile(odd, []byte(strings.Repeat("Zebra ", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	run := c.MustCLI("job", "submit", path, "--param", "TOP=3", "--wait")
	if got, want := c.MustCLI("job", "logs", run+"/reduce"), "100 zebra\n26 the\n7 a"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestDeploy(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{Workers: 1, WorkerArgs: []string{"--tags", "web"}})
	path, target := copyExample(t, "deploy"), t.TempDir()
	live := func() string {
		release, _ := os.Readlink(filepath.Join(target, "current"))
		return strings.TrimPrefix(release, target+"/releases/")
	}
	deploy := func(run, decision string, wantCode int, wantLive string) {
		t.Helper()
		before := live()
		c.MustCLI("job", "submit", path, "--id", run, "--param", "TARGET="+target)
		testcluster.Until(t, "the gate waits", func() bool {
			return strings.Contains(c.MustCLI("job", "list", "--state", "approval"), run+"/go-live")
		})
		if live() != before {
			t.Fatalf("%s went live before the decision", run)
		}
		if result := c.CLI("job", decision, run+"/go-live", "--wait"); result.Code != wantCode || live() != wantLive {
			t.Fatalf("%s: %q is live after %+v", run, live(), result)
		}
	}
	deploy("good", "approve", 0, "good")
	deploy("unwanted", "reject", 1, "good")
	replaceIn(t, filepath.Join(filepath.Dir(path), "site", "index.html"), "<h1>", "")
	deploy("broken", "approve", 1, "good")
	if out := c.MustCLI("job", "logs", "broken/roll-back"); !strings.HasSuffix(out, "/releases/good") {
		t.Errorf("roll-back printed %q", out)
	}
}

func TestService(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the service example needs python3, which is not installed")
	}
	c := testcluster.Start(t, testcluster.Options{Workers: 1})
	path, port := copyExample(t, "service"), strconv.Itoa(c.FreePort())
	replaceIn(t, path, "8642", port)
	run := c.MustCLI("job", "submit", path, "--wait")
	if got, want := c.MustCLI("job", "logs", run+"/client"), "360 = 2 x 2 x 2 x 3 x 3 x 5\n1001 = 7 x 11 x 13\n65537 = 65537"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if out := c.MustCLI("service", "list"); !strings.Contains(out, "127.0.0.1:"+port) {
		t.Errorf("the service did not outlive its run:\n%s", out)
	}
	await := func(state spec.ServiceState) {
		t.Helper()
		testcluster.Eventually(t, "the service is "+string(state), func() error {
			var services []spec.ServiceStatus
			c.JSON(&services, "service", "list")
			for _, service := range services {
				if service.State != state {
					return fmt.Errorf("it is %+v", service)
				}
			}
			return nil
		})
	}
	c.MustCLI("service", "restart", "factors.api")
	await(spec.ServiceReady)
	c.MustCLI("service", "stop", "factors.api")
	await(spec.ServiceStopped)
}
