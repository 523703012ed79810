package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

// Format returns the cluster's format, which every server must support. The data
// folder knows it before the log is applied, and the state before the folder is told.
func (n *Node) Format() int { return max(n.folder.Format(), int(n.machine.format.Load())) }

// LeaderIsOlder reports whether the leader supports only formats before this server's.
func (n *Node) LeaderIsOlder() bool {
	heard := n.directory.lookup(n.leadership.view().leader.ID)
	return heard.Format != 0 && heard.Format < fsm.Format
}

// checkFormat refuses a server that could not apply the log. Raft alone would
// let it in: a follower stores and acknowledges entries before it reads them.
func (n *Node) checkFormat(other greeting) error {
	if format := n.Format(); other.Format < format {
		return spec.Errorf(spec.CodeConflict, "the cluster has format %d, and server %s (release %s) supports only up to %d: "+
			"start it with release %s; its data folder is unharmed", format, other.From.Name, other.Release, other.Format, n.config.Release)
	}
	return nil
}

// keepFolderFormat raises the folder's format with the state's, so that an older
// release refuses the folder before it takes part in anything.
func (n *Node) keepFolderFormat() {
	for wait := time.Hour; sleep(n.ctx, wait, n.machine.formatChanged); {
		wait = time.Hour
		if format := int(n.machine.format.Load()); format > n.folder.Format() {
			if err := n.folder.SetFormat(format); err != nil {
				n.logger.Error("cannot record the cluster's format in the data folder", "error", err)
				wait = 5 * time.Second
			}
		}
	}
}

// Upgrade raises the cluster to this release's format, if every server says now
// that it supports it. Only the leader can. With a nil write it only checks.
//
// Write commits the op, unless stillLeads fails as the entry is drafted: another
// leader may have added a server in between.
func (n *Node) Upgrade(ctx context.Context, write func(ctx context.Context, op fsm.Op, stillLeads func() error) error) (spec.FormatUpgrade, error) {
	n.changing.Lock()
	defer n.changing.Unlock()
	t := n.leadership.view().leading
	if t == nil {
		return spec.FormatUpgrade{}, errNotLeader
	}
	if err := n.confirm(ctx); err != nil {
		return spec.FormatUpgrade{}, err
	}
	upgrade := spec.FormatUpgrade{From: n.Format(), To: fsm.Format, DryRun: write == nil}
	if upgrade.From == upgrade.To {
		return upgrade, nil
	}
	if obstacles := n.upgradeObstacles(ctx); len(obstacles) > 0 {
		return spec.FormatUpgrade{}, spec.Errorf(spec.CodeConflict, "cannot upgrade to format %d: %s. "+
			`Run release %s on every server, or remove those that are gone for good, and then run "titan cluster upgrade" again`,
			upgrade.To, strings.Join(obstacles, "; "), n.config.Release)
	}
	if write == nil {
		return upgrade, nil
	}
	// The lock must outlast the write, so that ends with the term and not with the caller.
	return upgrade, write(t.ctx, &fsm.UpgradeFormat{Format: upgrade.To}, func() error {
		if !n.leads(t.term) {
			return errNotLeader
		}
		return nil
	})
}

// upgradeObstacles asks every other server. What it last said will not do, since
// it may have gone back to an older release.
func (n *Node) upgradeObstacles(ctx context.Context) []string {
	servers := n.servers()
	obstacles := make([]string, len(servers))
	var probes sync.WaitGroup
	for i, s := range servers {
		if s.ID == n.self.ID {
			continue
		}
		probes.Go(func() {
			switch answer, err := n.probe(ctx, s.peer); {
			case err != nil:
				obstacles[i] = fmt.Sprintf("server %s does not answer", s.Name)
			case answer.format() < fsm.Format:
				obstacles[i] = fmt.Sprintf("server %s (release %s) supports only format %d", s.Name, n.directory.lookup(s.ID).Release, answer.format())
			}
		})
	}
	probes.Wait()
	slices.Sort(obstacles)
	return slices.DeleteFunc(obstacles, func(obstacle string) bool { return obstacle == "" })
}
