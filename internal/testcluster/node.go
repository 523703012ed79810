package testcluster

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Node is a server or a worker. Changes to its fields apply at its next start.
type Node struct {
	Name    string
	DataDir string
	// Port is a server's HTTP port or a worker's gossip port.
	Port int
	// Join replaces the default, which is every server of the cluster. An empty
	// list that is not nil leaves the flag out.
	Join            []string
	BootstrapExpect int
	// Credentials is the path of its credentials, if it has any.
	Credentials string
	// Args are further flags, and Env further NAME=VALUE pairs.
	Args, Env []string
	// Binary is the titan to run, if not the one under test.
	Binary string

	cluster *Cluster
	role    string
	logPath string
	process *exec.Cmd
	exited  chan struct{}
	paused  bool
}

func (c *Cluster) newNode(role, name string, args []string) *Node {
	c.t.Helper()
	n := &Node{
		Name: name, DataDir: filepath.Join(c.Dir, name), Port: c.FreePort(), Args: args,
		cluster: c, role: role, logPath: filepath.Join(c.Dir, name+".log"),
	}
	if c.options.Bulk {
		n.Binary = os.Getenv("TITAN_TEST_PLAIN_BINARY")
	}
	if c.CredentialsDir != "" {
		n.Credentials = filepath.Join(c.CredentialsDir, role+".pem")
	}
	return n
}

// Address returns the node's host and Port, as --join takes them.
func (n *Node) Address() string { return "127.0.0.1:" + strconv.Itoa(n.Port) }

// URL returns the address of a server's API.
func (n *Node) URL() string {
	if n.Credentials != "" {
		return "https://" + n.Address()
	}
	return "http://" + n.Address()
}

func (n *Node) arguments() []string {
	args := []string{n.role, "--name", n.Name, "--data-dir", n.DataDir, "--port", strconv.Itoa(n.Port)}
	join := n.Join
	if join == nil {
		for _, s := range n.cluster.Servers {
			join = append(join, s.Address())
		}
	}
	if len(join) > 0 {
		args = append(args, "--join", strings.Join(join, ","))
	}
	if n.BootstrapExpect > 0 {
		args = append(args, "--bootstrap-expect", strconv.Itoa(n.BootstrapExpect))
	}
	if n.Credentials != "" {
		args = append(args, "--credentials", n.Credentials)
	}
	return append(args, n.Args...)
}

// Start starts the process and does not wait for it to be ready.
func (n *Node) Start() {
	c := n.cluster
	c.t.Helper()
	if n.Running() {
		c.t.Fatalf("start %s: it is already running", n.Name)
	}
	log, err := os.OpenFile(n.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	c.must(err)
	defer log.Close()
	process := c.command(n.arguments())
	process.Path = cmp.Or(n.Binary, process.Path)
	process.Env = append(append(process.Env, c.options.Env...), n.Env...)
	process.Stdout, process.Stderr = log, log
	c.must(process.Start())
	exited := make(chan struct{})
	go func() {
		_ = process.Wait() // Node.Wait reports the status
		close(exited)
	}()
	n.process, n.exited, n.paused = process, exited, false
}

// Running reports whether the process exists, paused or not.
func (n *Node) Running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.process != nil
	}
}

// PID returns the id of the node's latest process.
func (n *Node) PID() int { return n.process.Process.Pid }

// Signal sends a signal to the process, which must be running.
func (n *Node) Signal(s os.Signal) {
	t := n.cluster.t
	t.Helper()
	if !n.Running() {
		t.Fatalf("send %q to %s: it is not running", s, n.Name)
	}
	n.cluster.must(n.process.Process.Signal(s))
}

// Wait waits for the process to end. It returns the exit status, or -1 if a
// signal ended it.
func (n *Node) Wait() int {
	t := n.cluster.t
	t.Helper()
	select {
	case <-n.exited:
	case <-time.After(WaitLimit):
		t.Fatalf("waited %s for %s to exit", WaitLimit, n.Name)
	}
	return n.process.ProcessState.ExitCode()
}

// Kill ends the process with SIGKILL, if it is running, and waits for it.
func (n *Node) Kill() {
	if n.Running() {
		_ = n.process.Process.Kill() // it may have just ended by itself
		<-n.exited
	}
}

// Terminate sends SIGTERM and returns what Wait does.
func (n *Node) Terminate() int {
	n.cluster.t.Helper()
	n.Signal(syscall.SIGTERM)
	return n.Wait()
}

// Pause freezes the process with SIGSTOP. A worker's jobs go on. It returns once every
// thread has stopped: until the one that gets the signal runs, the others still answer.
func (n *Node) Pause() {
	t := n.cluster.t
	t.Helper()
	if n.paused {
		return
	}
	n.Signal(syscall.SIGSTOP)
	n.paused = true
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(n.PID(), &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		t.Fatalf("pause %s: it has ended (%v)", n.Name, err)
	}
}

// Resume undoes Pause.
func (n *Node) Resume() {
	n.cluster.t.Helper()
	n.Signal(syscall.SIGCONT)
	n.paused = false
}

// Restart is Kill and then Start.
func (n *Node) Restart() {
	n.cluster.t.Helper()
	n.Kill()
	n.Start()
}

// Wipe kills the process and removes its data folder.
func (n *Node) Wipe() {
	n.cluster.t.Helper()
	n.Kill()
	n.cluster.must(os.RemoveAll(n.DataDir))
}

// Move gives the node new ports from its next start. Clients made before it
// keep the old address.
func (n *Node) Move() {
	n.cluster.t.Helper()
	n.Port = n.cluster.FreePort()
}

func (n *Node) awake() bool { return n.Running() && !n.paused }
