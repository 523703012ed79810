package deploy

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// tool prepares a program that the machine may lack.
func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("%s is not installed", name)
		}
		t.Skipf("%s is not installed", name)
	}
	return exec.CommandContext(t.Context(), name, args...)
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// process is a command line and its environment, as a deployment file has them.
type process struct{ args, env []string }

// deployment is what a set of files would run.
type deployment struct {
	server, worker process
	// probes are the paths that the files expect a server to answer without a token.
	probes []string
	// binary replaces the one built for the tests.
	binary string
}

// rehearse runs three servers and a worker from a deployment's own command
// lines, runs a graph on them, and stops them as a supervisor would. To fit on
// one machine it moves paths into the test's folder and addresses to loopback.
// The cluster's credentials are where the files expect them, below c.Dir.
func rehearse(t *testing.T, c *testcluster.Cluster, d deployment) {
	t.Helper()
	var join []string
	for _, server := range c.Servers {
		join = append(join, server.Address())
	}
	servers := strings.Join(join, ",")
	var processes []*exec.Cmd
	start := func(p process, name string, port int) {
		local := strings.NewReplacer(
			"/var/lib/", filepath.Join(c.Dir, name)+"/", "/etc/titan/", c.Dir+"/etc/titan/",
			"0.0.0.0", "127.0.0.1", "$(POD_IP)", "127.0.0.1", "$(POD_NAME)", name, "7403", fmt.Sprint(port),
			"=server-1,server-2,server-3", "="+servers, "=titan-server", "="+servers, "TITAN_NODE_JOIN=", "TITAN_NODE_JOIN="+servers,
			"titan-job", "nobody",
		)
		cmd := c.Command()
		if d.binary != "" {
			cmd.Path = d.binary
		}
		for _, arg := range p.args {
			cmd.Args = append(cmd.Args, local.Replace(arg))
		}
		// These two stand in for a host name and an address of the process's own.
		cmd.Env = append(cmd.Env, "TITAN_NODE_NAME="+name, fmt.Sprint("TITAN_NODE_PORT=", port))
		for _, pair := range p.env {
			cmd.Env = append(cmd.Env, local.Replace(pair))
		}
		log, err := os.Create(filepath.Join(c.Dir, name+".out"))
		check(t, err)
		cmd.Stdout, cmd.Stderr = log, log
		check(t, os.MkdirAll(filepath.Join(c.Dir, name), 0o755))
		check(t, cmd.Start())
		processes = append(processes, cmd)
		t.Cleanup(func() {
			_ = log.Close()
			if t.Failed() {
				t.Logf("%s\n%s", cmd, read(t, log.Name()))
			}
		})
	}
	start(d.worker, "worker", c.FreePort())
	for _, server := range c.Servers {
		start(d.server, server.Name, server.Port)
	}

	for _, server := range c.Servers {
		for _, path := range append(d.probes, "/readyz") {
			testcluster.Eventually(t, server.Name+" to answer "+path, func() error {
				response, err := c.HTTPClient().Get(server.URL() + path)
				if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
					err = fmt.Errorf("status %s", response.Status)
				}
				return err
			})
		}
	}
	graph := c.WriteFile("graph.yaml", `
jobs:
  - {id: a, command: 'echo n=21 >> "$TITAN_OUTPUT"'}
  - {id: b, depends_on: a, inputs: {N: a.n}, command: echo $((N * 2))}
`)
	c.MustCLI("job", "submit", graph, "--id", "proof", "--wait")
	if got := c.MustCLI("job", "logs", "proof/b"); got != "42" {
		t.Errorf("the graph printed %q", got)
	}
	testcluster.Until(t, "three voters", func() bool {
		var status spec.ClusterStatus
		c.JSON(&status, "cluster", "status")
		return status.Tolerance == 1
	})
	for _, cmd := range processes {
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s did not stop cleanly: %v", cmd, err)
		}
	}
}

// securedLayout returns a cluster that is not started, with its credentials in etc/titan.
func securedLayout(t *testing.T) *testcluster.Cluster {
	t.Helper()
	c := testcluster.New(t, testcluster.Options{Servers: 3, Secure: true})
	check(t, os.Mkdir(filepath.Join(c.Dir, "etc"), 0o755))
	check(t, os.Symlink(c.CredentialsDir, filepath.Join(c.Dir, "etc", "titan")))
	return c
}
