package testcluster

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Result is how a command ended. Code is -1 if a signal ended it.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// command prepares titan with none of the caller's TITAN_ variables, and with
// itself on the PATH so that jobs can call it.
func (c *Cluster) command(args []string) *exec.Cmd {
	c.t.Helper()
	path := Binary(c.t)
	cmd := exec.Command(path, args...)
	cmd.Dir = c.Dir
	cmd.Env = append(
		slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "TITAN_") }),
		"PATH="+filepath.Dir(path)+string(os.PathListSeparator)+os.Getenv("PATH"),
		// A binary built with -race otherwise sleeps for a second as it exits.
		"GORACE=atexit_sleep_ms=0",
	)
	c.guard.adopt(cmd)
	return cmd
}

// ClientEnv returns the variables that point the CLI at the cluster as its admin.
func (c *Cluster) ClientEnv() []string {
	env := []string{"TITAN_SERVER=" + strings.Join(c.URLs(), ",")}
	if c.CredentialsDir != "" {
		env = append(env, "TITAN_TOKEN="+c.Token, "TITAN_CA="+filepath.Join(c.CredentialsDir, "ca.pem"))
	}
	return env
}

// Command prepares a titan command against the cluster. The caller may set its
// input, folder or environment, and start it or pass it to Run. It cannot
// outlive the test.
func (c *Cluster) Command(args ...string) *exec.Cmd {
	c.t.Helper()
	cmd := c.command(args)
	cmd.Env = append(cmd.Env, c.ClientEnv()...)
	return cmd
}

// Run runs a Command to its end.
func (c *Cluster) Run(cmd *exec.Cmd) Result {
	c.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, WaitLimit
	c.must(cmd.Start())
	limit := time.AfterFunc(WaitLimit, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // the status is in ProcessState
	if !limit.Stop() {
		c.t.Fatalf("waited %s for titan %q\n%s%s", WaitLimit, cmd.Args[1:], &stdout, &stderr)
	}
	if crash := findCrash(stderr.String()); crash != "" {
		c.t.Errorf("titan %q crashed or raced:\n%s", cmd.Args[1:], crash)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// CLI runs a titan command against the cluster.
func (c *Cluster) CLI(args ...string) Result {
	c.t.Helper()
	return c.Run(c.Command(args...))
}

// MustCLI runs a command that must succeed, and returns its trimmed stdout.
func (c *Cluster) MustCLI(args ...string) string {
	c.t.Helper()
	r := c.CLI(args...)
	if r.Code != 0 {
		c.t.Fatalf("titan %q exited with %d\n%s%s", args, r.Code, r.Stdout, r.Stderr)
	}
	return strings.TrimSpace(r.Stdout)
}

// JSON is MustCLI with --json added at the end, and decodes the output into v.
func (c *Cluster) JSON(v any, args ...string) {
	c.t.Helper()
	out := c.MustCLI(slices.Concat(args, []string{"--json"})...)
	if err := json.Unmarshal([]byte(out), v); err != nil {
		c.t.Fatalf("decode the output of titan %q: %v\n%s", args, err, out)
	}
}
