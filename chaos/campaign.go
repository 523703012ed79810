package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/chaos/check"
	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/chaos/nemesis"
	"github.com/titan/titan/chaos/report"
	"github.com/titan/titan/chaos/workload"
	"github.com/titan/titan/internal/firstrelease"
)

// campaign is a range of seeds. Each runs as a trial in a process of its own.
type campaign struct {
	seeds []uint64
	// servers is the size of the cluster for even seeds and for odd ones, and mixed
	// whether they have both releases.
	servers                 [2]int
	mixed                   [2]bool
	duration, settleTimeout time.Duration
	election                time.Duration
	parallel                int
	faults                  []string
	out, binary, network    string

	scratch   string
	oldBinary string
	isolation []string
	disks     bool
	leftOut   []string
}

// totals is what a campaign has found so far.
type totals struct {
	sync.Mutex
	counts                 report.Counts
	passed, failed, broken int
}

func (c campaign) run(ctx context.Context) error {
	var err error
	if c.scratch, err = os.MkdirTemp("", "titan-chaos-"); err != nil {
		return err
	}
	defer os.RemoveAll(c.scratch)
	if err := c.prepare(ctx); err != nil {
		return err
	}
	var sum totals
	var trials errgroup.Group
	trials.SetLimit(c.parallel)
	began := time.Now()
	for _, seed := range c.seeds {
		trials.Go(func() error {
			if ctx.Err() == nil {
				c.try(ctx, seed, &sum)
			}
			return ctx.Err()
		})
	}
	interrupted := trials.Wait() != nil
	if len(c.seeds) > 1 {
		fmt.Printf("total: %d passed, %d failed, %d did not run; %s of chaos in %s; %s\n", sum.passed, sum.failed, sum.broken,
			time.Duration(sum.passed+sum.failed)*c.duration, time.Since(began).Round(time.Second), sum.counts)
	}
	switch {
	case sum.failed > 0:
		return errViolation
	case interrupted:
		return errors.New("interrupted")
	case sum.broken > 0:
		return fmt.Errorf("%d of %d seeds did not run", sum.broken, len(c.seeds))
	}
	return nil
}

// prepare finds out what this machine allows, and builds titan.
func (c *campaign) prepare(ctx context.Context) error {
	var err error
	if c.network != "loopback" {
		if c.isolation, err = lab.Isolation(); err != nil {
			const need = "network namespaces need Linux with util-linux, iproute2, nftables and /dev/net/tun, and root or user namespaces"
			if c.network == "namespaces" {
				return fmt.Errorf("%s: %w", need, err)
			}
			fmt.Printf("%s: %v\n", need, err)
		}
	}
	if err = lab.CanMount(c.scratch); err != nil {
		if c.network == "namespaces" {
			return err
		}
		fmt.Println(err)
	}
	c.disks = err == nil
	if c.faults, c.leftOut, err = nemesis.Select(c.faults, c.isolation != nil, c.disks); err != nil {
		return err
	}
	if len(c.leftOut) > 0 {
		fmt.Println("running without these faults:", strings.Join(c.leftOut, ", "))
	}
	if c.out, err = filepath.Abs(c.out); err != nil {
		return err
	}
	if slices.ContainsFunc(c.seeds, func(seed uint64) bool { return c.mixed[seed%2] }) {
		fmt.Printf("with both releases, clients leave out %s; these faults wait for the upgrade: %s\n",
			strings.Join(workload.LeftOutWhenMixed(), ", "), cmp.Or(strings.Join(nemesis.UntilUpgrade(c.faults), ", "), "none"))
		if c.oldBinary, err = firstrelease.Binary(ctx); err != nil {
			return err
		}
	}
	if c.binary != "" {
		c.binary, err = filepath.Abs(c.binary)
		return err
	}
	c.binary = filepath.Join(c.scratch, "titan")
	build := exec.CommandContext(ctx, "go", "build", "-tags", "chaos", "-o", c.binary, "github.com/titan/titan/cmd/titan")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build titan: %w\n%s", err, out)
	}
	return nil
}

// try runs one seed, judges it and prints the verdict.
func (c campaign) try(ctx context.Context, seed uint64, sum *totals) {
	name := fmt.Sprint("seed-", seed)
	t := trial{
		Seed: seed, Servers: c.servers[seed%2], Duration: c.duration, SettleTimeout: c.settleTimeout, Election: c.election,
		Faults: c.faults, LeftOut: c.leftOut, Binary: c.binary, Isolated: c.isolation != nil, Disks: c.disks,
		Dir: filepath.Join(c.scratch, name+"-data"), Out: filepath.Join(c.out, name),
	}
	if c.mixed[seed%2] {
		t.OldBinary = c.oldBinary
	}
	if len(c.seeds) == 1 {
		fmt.Printf("seed %d: injecting faults into %d servers for %s\n", seed, t.Servers, t.Duration)
	}
	var h *history.History
	var verdicts []check.Verdict
	err := c.launch(ctx, t)
	if err == nil {
		h, verdicts, err = judge(t.Out)
	}
	sum.Lock()
	defer sum.Unlock()
	if err != nil {
		sum.broken++
		fmt.Printf("seed %d did not run (logs are in %s): %v\n", seed, t.Out, err)
		return
	}
	sum.counts.Add(h)
	page := filepath.Join(t.Out, pageFile)
	if len(c.seeds) == 1 {
		fmt.Printf("%s\nreport: %s\n", report.Text(h, verdicts), page)
	} else {
		fmt.Println(report.Line(h, verdicts))
	}
	if len(check.Failed(verdicts)) == 0 {
		sum.passed++
		return
	}
	sum.failed++
	if len(c.seeds) > 1 {
		fmt.Printf("%s\nreport: %s\n", report.Violations(verdicts), page)
	}
}

// launch runs a trial to its end, in namespaces if there are any to be had.
func (c campaign) launch(ctx context.Context, t trial) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(t.Out), os.MkdirAll(t.Out, 0o755), os.Mkdir(t.Dir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(t.Dir)
	words := slices.Concat(c.isolation, []string{self, trialArgument})
	child := exec.CommandContext(ctx, words[0], words[1:]...)
	// The trial stops when its input closes, which also happens if this process
	// is killed. Its own group keeps a Ctrl-C from reaching the nodes directly.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := child.StdinPipe()
	if err != nil {
		return err
	}
	child.Cancel = input.Close
	if err := json.NewEncoder(input).Encode(t); err != nil {
		return err
	}
	if out, err := child.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
	}
	return nil
}
