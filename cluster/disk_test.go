package cluster

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/disk/disktest"
	"github.com/titan/titan/spec"
)

var noSpace = disk.Condition{Full: true, CopyOnWrite: true}

// startOnDisks starts a lab whose servers each have a disk that can fail.
func startOnDisks(t *testing.T, servers int) (*lab, map[*host]*disk.Disk) {
	l, disks := newLab(t, servers), map[*host]*disk.Disk{}
	for _, h := range l.hosts {
		d, dir := disktest.Mount(t)
		disks[h], h.dir = d, filepath.Join(dir, "data")
		t.Cleanup(h.stop)
	}
	l.start()
	return l, disks
}

// appendAs sends a follower entries as a leader of the given term would.
func (h *host) appendAs(sender *host, request raft.AppendEntriesRequest) bool {
	request.RPCHeader = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("other"), Addr: []byte("other/other/")}
	var response raft.AppendEntriesResponse
	err := sender.transport.NetworkTransport.AppendEntries(raft.ServerID(h.self.ID), h.self.raftAddress(), &request, &response)
	return err == nil && response.Success
}

// Bolt serves a transaction whose last sync failed. Raft would take its entries
// for ones that it holds, and in the end apply one that was never committed.
func TestAServerStopsAfterAWriteOfUnknownOutcome(t *testing.T) {
	l, disks := startOnDisks(t, 3)
	l.put("a")
	l.converge("a")
	h := l.others(l.leader())[0]
	sender := l.others(h)[0]
	// No leader but the made-up one is heard from here on.
	for _, other := range l.hosts {
		other.resigned.Store(true)
	}
	term := h.raft.CurrentTerm() + 100
	until(t, "it follows the made-up leader", func() bool { return h.appendAs(sender, raft.AppendEntriesRequest{Term: term}) })
	var last raft.Log
	must(t, h.folder.Logs().GetLog(h.raft.LastIndex(), &last))

	must(t, disks[h].Arm(disk.Fault{File: "log.db", OnlySyncs: true, After: 2}))
	large := &raft.Log{Index: last.Index + 1, Term: term, Type: raft.LogNoop, Data: make([]byte, 200<<10)}
	// The file grows, the pages are synced, and then the header's sync fails.
	if h.appendAs(sender, raft.AppendEntriesRequest{Term: term, PrevLogEntry: last.Index, PrevLogTerm: last.Term, Entries: []*raft.Log{large}}) {
		t.Fatal("the append succeeded")
	}
	if h.folder.Holds(large.Index, term) {
		t.Error("the entry of the failed write is served")
	}
	until(t, "Raft stops", func() bool { return h.raft.State() == raft.Shutdown })
	mention(t, h.failure(), "may or may not have reached the disk", "check the disk")

	must(t, disks[h].CutPower(1))
	for _, other := range l.reachable() {
		other.resigned.Store(false)
	}
	h.start()
	l.put("b")
	l.converge("a", "b")
}

func TestServersWaitOutFullDisksAndSaySo(t *testing.T) {
	l, disks := startOnDisks(t, 3)
	l.put("a")
	leader := l.leader()
	for _, d := range disks {
		must(t, d.Set(noSpace))
	}
	if err := put(t.Context(), leader.Node, "refused", "x"); err == nil {
		t.Fatal("a write succeeded")
	}
	for _, h := range l.hosts {
		eventually(t, h.name+" names every disk", func() error {
			status := h.Status(t.Context())
			if slices.ContainsFunc(status.Servers, func(s spec.ServerStatus) bool { return s.Healthy || s.Disk != syscall.ENOSPC.Error() }) {
				return fmt.Errorf("its status is %+v", status)
			}
			return nil
		})
		mention(t, h.Ready(), "no space left")
		if why := h.WhyNoLeader(); !strings.Contains(why, "s3 (no space left") || strings.Contains(why, "reached") {
			t.Errorf("%s blames %q", h.name, why)
		}
	}

	stopped := l.hosts[0]
	stopped.stop()
	mention(t, stopped.open(), "no space left", "check the disk")
	for _, d := range disks {
		must(t, d.Heal())
	}
	stopped.start()
	l.put("b")
	l.settle(3)
	l.converge("a", "b")
	until(t, "no disk is named", func() bool { return len(l.leader().diskFaults()) == 0 })
}

func TestAServerThatWaitsToWriteATermTurnsMessagesAway(t *testing.T) {
	l, disks := startOnDisks(t, 3)
	h := l.others(l.leader())[0]
	must(t, disks[h].Set(noSpace))
	l.lead(l.others(h)[0])
	l.lead(l.others(h)[1])
	sender := l.leader()
	eventually(t, "it answers without Raft", func() error {
		request := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
		err := sender.transport.NetworkTransport.AppendEntries(raft.ServerID(h.self.ID), h.self.raftAddress(), request, &raft.AppendEntriesResponse{})
		if !strings.Contains(fmt.Sprint(err), "waiting for its disk") {
			return errors.Join(errors.New("another answer"), err)
		}
		return nil
	})
	l.put("a")
	// It can be stopped in that wait, with no panic.
	h.stop()
	must(t, disks[h].Heal())
	h.start()
	l.converge("a")
}

func TestAHungWriteOfATermIsToldToTheOthers(t *testing.T) {
	l, disks := startOnDisks(t, 3)
	l.converge()
	h := l.others(l.leader())[0]
	other := l.others(h)[0]
	must(t, disks[h].Set(disk.Condition{Stalled: true}))
	defer func() { must(t, disks[h].Heal()) }()
	h.appendAs(other, raft.AppendEntriesRequest{Term: h.raft.CurrentTerm() + 100})
	until(t, "another server hears of it", func() bool { return other.diskFaults()[h.self.ID] == "a write has hung" })
}

func TestASnapshotThatFailedIsTakenOnceThereIsRoom(t *testing.T) {
	l, disks := startOnDisks(t, 1)
	h := l.leader()
	l.put("a")
	// The journal has its blocks already, so only the snapshot fails.
	must(t, disks[h].Set(disk.Condition{Full: true}))
	h.machine.logBytes.Store(minLogBytes)
	until(t, "it fails", func() bool { return h.diskFault() != "" })
	mention(t, h.diskFault(), "for a snapshot, no space left")
	if named := h.votersWithoutDisks(); len(named) > 0 {
		t.Errorf("%v are taken to have no log", named)
	}
	must(t, disks[h].Heal())
	until(t, "it is taken", func() bool { return h.diskFault() == "" && h.folder.Snapshot().Index > 0 })
}

func TestFoundingIsTriedAgainAfterAFailedWrite(t *testing.T) {
	l := newLab(t, 1)
	h := l.hosts[0]
	h.fault.Store(new(func() error {
		h.fault.Store(nil)
		return syscall.EIO
	}))
	l.start()
	l.put("a")
}
