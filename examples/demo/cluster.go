package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/titan/titan/internal/freeport"
	"github.com/titan/titan/internal/scrape"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// cluster is three servers and two workers, each a process with a temporary folder.
type cluster struct {
	binary, dir string
	ports       []*freeport.Block
	addresses   []string
	nodes       map[string]*exec.Cmd
	client      *client.Client
}

var (
	servers = []string{"s1", "s2", "s3"}
	workers = []string{"w1", "w2"}
)

func (c *cluster) start(ctx context.Context) (err error) {
	if c.dir, err = os.MkdirTemp("", "titan-demo-"); err != nil {
		return err
	}
	for range servers {
		block, err := freeport.Reserve()
		if err != nil {
			return err
		}
		c.ports, c.addresses = append(c.ports, block), append(c.addresses, "127.0.0.1:"+strconv.Itoa(block.Port))
	}
	c.nodes = map[string]*exec.Cmd{}
	for i, name := range servers {
		if err := c.launch("server", name, "--port", strconv.Itoa(c.ports[i].Port), "--bootstrap-expect", "3"); err != nil {
			return err
		}
	}
	for _, name := range workers {
		if err := c.launch("worker", name, "--tags", name, "--drain-timeout", "0"); err != nil {
			return err
		}
	}
	if c.client, err = client.New(client.Options{Servers: c.addresses, RetryFor: time.Minute}); err != nil {
		return err
	}
	if err := c.awaitHealth(ctx); err != nil {
		for name := range c.nodes {
			log, _ := os.ReadFile(filepath.Join(c.dir, name+".log")) // a node without a log has nothing to add
			fmt.Fprintf(os.Stderr, "Log of %s:\n%s", name, log)
		}
		return fmt.Errorf("start the cluster: %w", err)
	}
	return nil
}

func (c *cluster) launch(role, name string, flags ...string) error {
	log, err := os.Create(filepath.Join(c.dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	args := append([]string{role, "--name", name, "--data-dir", filepath.Join(c.dir, name), "--join", strings.Join(c.addresses, ",")}, flags...)
	node := c.command(context.Background(), args...)
	node.Stdout, node.Stderr = log, log
	// Ctrl-C must reach only the demo, which stops the nodes in order.
	node.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := node.Start(); err != nil {
		return err
	}
	c.nodes[name] = node
	return nil
}

func (c *cluster) awaitHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		status, err := c.client.Cluster(ctx)
		if err != nil {
			return err
		}
		ready := slices.DeleteFunc(status.Workers, func(w spec.WorkerStatus) bool { return w.State != spec.WorkerReady })
		if status.Tolerance == 1 && len(ready) == len(workers) {
			return nil
		}
	}
}

// awaitStored waits for the cluster's first job to complete and for its log to reach the
// store, which takes about a second more. It returns the leader.
func (c *cluster) awaitStored(ctx context.Context, run, job string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		status, errJob := c.client.Job(ctx, run, job)
		cluster, errCluster := c.client.Cluster(ctx)
		if err := errors.Join(errJob, errCluster); err != nil {
			return "", err
		}
		if status.State.Ended() && status.State != spec.JobCompleted {
			return "", fmt.Errorf("job %s is %s: %s", job, status.State, status.Reason)
		}
		if status.State.Ended() && cluster.Leader != "" && slices.ContainsFunc(c.addresses, func(server string) bool { return c.hasStoredLogs(ctx, server) }) {
			return cluster.Leader, nil
		}
	}
}

func (c *cluster) hasStoredLogs(ctx context.Context, server string) bool {
	metrics, _ := c.client.Metrics(ctx, server) // without an answer, the metric is not found
	packs, err := scrape.Values(metrics, "titan_log_packs_total")
	return err == nil && packs[0] > 0
}

// command leaves out the user's TITAN_ variables, which may name a real cluster.
func (c *cluster) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TITAN_") })
	return cmd
}

// show prints a client command and runs it. Its output goes through a
// pipe, so that it prints plain lines between which the demo can put its own.
func (c *cluster) show(ctx context.Context, args ...string) error {
	fmt.Printf("\n$ titan %s\n", strings.Join(args, " "))
	cmd := c.command(ctx, args...)
	cmd.Env = append(cmd.Env, "TITAN_SERVER="+strings.Join(c.addresses, ","))
	out := struct{ *os.File }{os.Stdout}
	cmd.Stdout, cmd.Stderr = out, out
	return cmd.Run()
}

// destroy kills a node and removes its folder, as if its machine had burnt down.
func (c *cluster) destroy(name string) error {
	node := c.nodes[name]
	if err := node.Process.Kill(); err != nil {
		return err
	}
	_ = node.Wait() // it reports the kill
	delete(c.nodes, name)
	return os.RemoveAll(filepath.Join(c.dir, name))
}

// stop ends the workers before the servers, which they need to drain.
func (c *cluster) stop() {
	for _, name := range slices.Concat(workers, servers) {
		if node := c.nodes[name]; node != nil {
			signal := syscall.SIGKILL
			if slices.Contains(workers, name) {
				signal = syscall.SIGTERM
			}
			late := time.AfterFunc(10*time.Second, func() { _ = node.Process.Kill() })
			_ = node.Process.Signal(signal) // it may have exited
			_ = node.Wait()
			late.Stop()
		}
	}
	for _, block := range c.ports {
		block.Release()
	}
	if err := os.RemoveAll(c.dir); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
	}
}
