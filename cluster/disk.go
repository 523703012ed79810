package cluster

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/store"
)

const (
	// retryTermEvery paces the writes of a term that the disk has refused.
	retryTermEvery = 100 * time.Millisecond
	// snapshotFault begins a diskFault that does not keep a server from taking part.
	snapshotFault = "for a snapshot, "
)

func (n *Node) storeHooks() store.Hooks {
	return store.Hooks{
		BeforeAppend:   n.beforeAppend,
		AfterAppend:    n.afterAppend,
		Writing:        n.armWatchdog,
		FailureChanged: n.noteDiskFailure,
		Fatal:          n.halt,
	}
}

// halt fails the node over its disk. Raft stops at once and not when the node is
// closed, since its idea of the log may be wrong from here on.
func (n *Node) halt(cause error) {
	n.fail(fmt.Errorf("%w: check the disk under %s, then start this server again", cause, n.config.DataDir))
	select {
	case <-n.started:
		n.stopRaft()
	default:
	}
}

func (n *Node) beforeAppend(entries []*raft.Log) error {
	<-n.started
	if n.leads(entries[0].Term) {
		n.proposed.Store(entries[len(entries)-1].Index)
		if !n.config.NoSendAhead {
			n.transport.SendAhead(entries, n.raft.CommitIndex())
		}
	}
	if n.config.beforeAppend == nil {
		return nil
	}
	return n.config.beforeAppend()
}

func (n *Node) afterAppend(entries []*raft.Log, seconds float64, err error) {
	if err != nil && entries[0].Type == raft.LogConfiguration && n.leads(entries[0].Term) {
		// Raft goes by the new configuration even though its log lacks the entry.
		n.halt(fmt.Errorf("cannot write a change of servers to the log (%w)", err))
	}
	n.metrics.writeSeconds.Observe(seconds)
}

func (n *Node) armWatchdog(writing bool) {
	if writing {
		n.leadership.watchdog.Reset(n.config.stallTimeout())
	} else {
		n.leadership.watchdog.Stop()
	}
}

// silenced reports whether this server must fall silent. Raft's heartbeats do
// not touch the disk, so a leader whose disk hangs would hold its place for ever.
//
// Invariant: the watchdog only withholds messages, which a network may do at any
// time, so no guarantee rests on when it fires. It is armed for each of Raft's
// writes, and a server that it has silenced can lead again once that has ended.
func (n *Node) silenced() bool { return n.hung() || n.failure.Err() != nil }

func (n *Node) hung() bool { return n.folder.Stalled() >= n.config.stallTimeout() }

func (n *Node) writing(term uint64) bool {
	select {
	case <-n.started:
		return n.folder.Stalled() > 0 && !n.hung() && n.raft.CurrentTerm() == term
	default:
		return false
	}
}

// abstaining reports whether this server should leave elections to the others.
// After a failed write that passes, since only a write can show that the disk is mended.
func (n *Node) abstaining() bool {
	return n.resigned.Load() || n.folder.SinceFailure() < n.config.stallTimeout()
}

// diskFault says in a few words what is wrong with this server's disk, or is "".
func (n *Node) diskFault() string {
	switch log, either := n.folder.LogFailure(), n.folder.Failure(); {
	case n.hung():
		return "a write has hung"
	case log != nil:
		return briefly(log)
	case either != nil:
		return snapshotFault + briefly(either)
	}
	return ""
}

func briefly(failure error) string {
	if errno, ok := errors.AsType[syscall.Errno](failure); ok {
		return errno.Error()
	}
	return "a write has failed"
}

func (n *Node) noteDiskFailure() {
	if err := n.folder.Failure(); err != nil {
		n.logger.Error("cannot write to the disk; without its log this server takes no part", "folder", n.config.DataDir, "error", err)
	} else {
		n.logger.Info("the disk can be written again")
	}
	signal(n.diskChanged)
}

// announceDisk keeps the others told of this server's disk. It does so by
// gossip, which needs neither a leader nor a disk.
func (n *Node) announceDisk() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.diskChanged:
		}
		if err := n.announceMeta(); err != nil {
			n.logger.Warn("cannot tell the other servers about the disk", "error", err)
		}
	}
}

// diskFaults returns the diskFault of each server that has one, by id.
func (n *Node) diskFaults() map[string]string {
	faults := map[string]string{}
	for _, seen := range n.mesh.Servers() {
		if seen.Disk != "" && seen.ServerID != n.self.ID {
			faults[seen.ServerID] = seen.Disk
		}
	}
	if own := n.diskFault(); own != "" {
		faults[n.self.ID] = own
	}
	return faults
}

// votersWithoutDisks names the voters that cannot write their logs, each with the cause.
func (n *Node) votersWithoutDisks() (named []string) {
	faults := n.diskFaults()
	for _, s := range votersOf(n.servers()) {
		if fault := faults[s.ID]; fault != "" && !strings.HasPrefix(fault, snapshotFault) {
			named = append(named, fmt.Sprintf("%s (%s)", s.Name, fault))
		}
	}
	slices.Sort(named)
	return named
}

// WhyNoLeader says why there may be no leader, for a message that goes on to say so.
func (n *Node) WhyNoLeader() string {
	named, voters := n.votersWithoutDisks(), len(votersOf(n.servers()))
	disks := "the disk cannot be written on " + strings.Join(named, ", ")
	switch {
	case len(named) == 0:
		return "no majority of the servers can be reached"
	case voters-len(named) < majority(voters):
		return disks
	}
	return disks + ", and no majority of the other servers can be reached"
}

// LogFault says why this server cannot write its log, or is "".
func (n *Node) LogFault() string {
	if fault := n.diskFault(); !strings.HasPrefix(fault, snapshotFault) {
		return fault
	}
	return ""
}

// termWriter is the store of the term and the vote, as Raft is given it. Raft
// panics if it cannot write a term, so that write waits for the disk instead, as
// it would for a slow one.
type termWriter struct {
	raft.StableStore
	node *Node
}

func (w termWriter) SetUint64(key []byte, value uint64) error {
	for n := w.node; w.StableStore.SetUint64(key, value) != nil; {
		if !sleep(n.ctx, retryTermEvery, nil) {
			// The node is closing. Raft may neither go on without the term nor be
			// told that it failed, so its main loop ends here.
			runtime.Goexit()
		}
	}
	return nil
}
