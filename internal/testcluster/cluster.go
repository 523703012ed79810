package testcluster

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/titan/titan/internal/freeport"
)

// Options describes a cluster. The zero value is one server and no worker.
type Options struct {
	// Servers are named s1, s2... Zero means one.
	Servers int
	// Workers are named w1, w2... and have Slots each. Zero slots means four.
	Workers, Slots int
	// Secure runs `titan cluster init` and gives every node its credentials.
	Secure bool
	// ServerArgs and WorkerArgs follow the usual flags, and so override them.
	ServerArgs, WorkerArgs []string
	// Env holds NAME=VALUE pairs for every node.
	Env []string
	// Format1 starts the cluster in format 1, as if the first release had founded
	// it, until the test runs `titan cluster upgrade`.
	Format1 bool
	// Bulk runs the nodes without the race detector where TITAN_TEST_PLAIN_BINARY
	// allows. It is for a test of sheer size, whose one request would otherwise take
	// a busy machine longer than a client waits.
	Bulk bool
}

// Cluster is a set of titan processes that lasts as long as a test.
type Cluster struct {
	// Servers and Workers hold every node in order of creation, running or not.
	Servers, Workers []*Node
	// Dir is a temporary folder, in which the CLI and the nodes run.
	Dir string
	// CredentialsDir, Token (the admin's) and CA are set in a secure cluster.
	CredentialsDir string
	Token          string
	CA             []byte

	t       testing.TB
	options Options
	guard   *guard
	blocks  []*freeport.Block
}

// Start starts a cluster and waits until all its nodes are healthy.
func Start(t testing.TB, o Options) *Cluster {
	t.Helper()
	c := New(t, o)
	c.StartAll()
	return c
}

// StartAll starts the nodes of a new cluster, and waits until all are healthy.
func (c *Cluster) StartAll() {
	c.t.Helper()
	for _, n := range c.nodes() {
		n.Start()
	}
	c.WaitHealthy()
}

// New lays a cluster out and starts nothing.
func New(t testing.TB, o Options) *Cluster {
	t.Helper()
	o.Servers, o.Slots = cmp.Or(o.Servers, 1), cmp.Or(o.Slots, 4)
	Binary(t)
	c := &Cluster{t: t, options: o}
	var err error
	// Not t.TempDir: its parent is closed to jobs that run as another user,
	// and it fails the test if a dying job writes while it is being removed.
	c.Dir, err = os.MkdirTemp("", "titan-test-")
	c.must(err)
	c.must(os.Chmod(c.Dir, 0o755))
	c.guard, err = newGroupGuard()
	c.must(err)
	t.Cleanup(c.close)
	if o.Secure {
		c.initCredentials()
	}
	for range o.Servers {
		c.NewServer().BootstrapExpect = o.Servers
	}
	if o.Format1 {
		c.restoreFormat1()
	}
	for range o.Workers {
		c.NewWorker()
	}
	return c
}

// format1Backup is what the first release saved of a cluster that had done nothing.
//
//go:embed testdata/format1.backup
var format1Backup string

// restoreFormat1 gives the first server a cluster, which the others then join.
func (c *Cluster) restoreFormat1() {
	c.t.Helper()
	c.MustCLI("cluster", "restore", c.WriteFile("format1.backup", format1Backup), "--data-dir", c.Servers[0].DataDir)
	for _, n := range c.Servers {
		n.BootstrapExpect = 0
	}
}

func (c *Cluster) initCredentials() {
	c.t.Helper()
	dir := filepath.Join(c.Dir, "credentials")
	c.MustCLI("cluster", "init", dir)
	token, err := os.ReadFile(filepath.Join(dir, "admin.token"))
	c.must(err)
	c.CA, err = os.ReadFile(filepath.Join(dir, "ca.pem"))
	c.must(err)
	c.CredentialsDir, c.Token = dir, strings.TrimSpace(string(token))
}

// NewServer lays out a further server, which joins the others once started.
func (c *Cluster) NewServer(args ...string) *Node {
	c.t.Helper()
	n := c.newNode("server", fmt.Sprint("s", len(c.Servers)+1), slices.Concat(c.options.ServerArgs, args))
	c.Servers = append(c.Servers, n)
	return n
}

// NewWorker lays out a further worker and does not start it.
func (c *Cluster) NewWorker(args ...string) *Node {
	c.t.Helper()
	args = slices.Concat([]string{"--slots", strconv.Itoa(c.options.Slots)}, c.options.WorkerArgs, args)
	n := c.newNode("worker", fmt.Sprint("w", len(c.Workers)+1), args)
	c.Workers = append(c.Workers, n)
	return n
}

// AddServer starts a further server and waits until it votes.
func (c *Cluster) AddServer(args ...string) *Node {
	c.t.Helper()
	n := c.NewServer(args...)
	n.Start()
	n.WaitReady()
	return n
}

// AddWorker starts a further worker and waits until it takes jobs.
func (c *Cluster) AddWorker(args ...string) *Node {
	c.t.Helper()
	n := c.NewWorker(args...)
	n.Start()
	n.WaitReady()
	return n
}

// Node returns the first server or worker with the given name.
func (c *Cluster) Node(name string) *Node {
	c.t.Helper()
	for _, n := range c.nodes() {
		if n.Name == name {
			return n
		}
	}
	c.t.Fatalf("the cluster has no node named %q", name)
	return nil
}

// FreePort returns a loopback port that nothing else will take during the
// test. The two ports after it are reserved as well.
func (c *Cluster) FreePort() int {
	c.t.Helper()
	block, err := freeport.Reserve()
	c.must(err)
	c.blocks = append(c.blocks, block)
	return block.Port
}

// WriteFile writes an executable file below Dir and returns its path.
func (c *Cluster) WriteFile(name, content string) string {
	c.t.Helper()
	path := filepath.Join(c.Dir, name)
	c.must(os.MkdirAll(filepath.Dir(path), 0o755))
	c.must(os.WriteFile(path, []byte(content), 0o755))
	return path
}

// URLs returns the address of every server's API, running or not.
func (c *Cluster) URLs() []string {
	var urls []string
	for _, n := range c.Servers {
		urls = append(urls, n.URL())
	}
	return urls
}

func (c *Cluster) nodes() []*Node { return slices.Concat(c.Servers, c.Workers) }

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) close() {
	for _, n := range c.nodes() {
		n.Kill()
	}
	c.guard.fire()
	for _, n := range c.nodes() {
		if crash := findCrash(n.Log()); crash != "" {
			c.t.Errorf("%s crashed or raced:\n%s", n.Name, crash)
		}
	}
	for _, block := range c.blocks {
		block.Release()
	}
	if c.t.Failed() {
		for _, n := range c.nodes() {
			c.t.Logf("end of the log of %s:\n%s", n.Name, lastLines(n.Log(), shownLines))
		}
	}
	if os.Getenv("TITAN_TEST_KEEP") != "" {
		c.t.Logf("data and logs are kept in %s", c.Dir)
	} else if err := os.RemoveAll(c.Dir); err != nil {
		c.t.Logf("remove the cluster's folder: %v", err)
	}
}
