package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/titan/titan/spec"
)

func TestServersFoundOneClusterInAnyOrder(t *testing.T) {
	l := newLab(t, 3)
	l.hosts[2].start()
	l.hosts[0].start()
	until(t, "the first two meet", func() bool { return len(l.hosts[0].mesh.Servers()) == 2 })
	mention(t, l.hosts[0].bootstrap(t.Context()), "2 of the 3 servers")
	mention(t, l.hosts[0].Ready(), "not joined")
	l.hosts[1].start()
	l.settle(3)
	l.put("a")
	l.converge("a")
}

func TestMoreServersThanExpectedFoundOneCluster(t *testing.T) {
	l := newLab(t, 6)
	for _, h := range l.hosts {
		h.expect = 2
	}
	l.start()
	for _, h := range l.hosts {
		if h.ClusterID() != l.hosts[0].ClusterID() {
			t.Errorf("%s is in a cluster of its own", h.name)
		}
	}
}

func TestAPollNamesEarlierFounders(t *testing.T) {
	l := newLab(t, 3)
	h := l.hosts[0].start()
	first, second := peer{ID: "1", Name: "first"}, peer{ID: "2", Name: "second"}
	_, err := h.answerPoll(first)
	must(t, err)
	others, err := h.answerPoll(second)
	if err != nil || !slices.Contains(others, first) {
		t.Fatalf("the second founder was told of %v (%v), and so would not ask the first", others, err)
	}
	must(t, h.adopt("founded", 1))
	_, err = h.answerPoll(second)
	mention(t, err, "a cluster that exists")
}

func TestGrowFromOneToThreeToFive(t *testing.T) {
	l := startLab(t, 1)
	first := l.hosts[0]
	first.join = []string{}
	l.put("alone")
	first.compact()
	for _, size := range []int{3, 5} {
		l.newHost().start()
		l.newHost().start()
		l.settle(size)
		l.converge("alone")
		until(t, "the tolerance rises", func() bool { return l.leader().Status(t.Context()).Tolerance == size/2 })
	}
	// The first has no --join, and must not take itself for a cluster of one.
	first.stop()
	l.put("without")
	first.start()
	l.settle(5)
	l.converge("alone", "without")
}

func TestANewServerVotesOnlyOnceCaughtUp(t *testing.T) {
	l := startLab(t, 1)
	l.put("before")
	slow := l.newHost()
	release := slow.stall()
	slow.start()
	until(t, "it is writing its first entries", func() bool { return slow.folder.Stalled() > 0 })
	// As a voter it would be half of the majority.
	l.put("during")
	if s := l.leader().Status(t.Context()).Servers[1]; s.Role != "non-voter" || s.Healthy || s.Lag == 0 || slow.Ready() == nil {
		t.Fatalf("a server that has nothing is %+v, and Ready is %v", s, slow.Ready())
	}
	release()
	l.settle(2)
	if !has(slow.Stale(), "during") {
		t.Error("it was ready before it had applied the log")
	}
}

func TestAWipedServerReplacesItsFormerSelf(t *testing.T) {
	l := startLab(t, 3)
	l.put("a")
	h := l.leader()
	old := h.self.ID
	h.wipe()
	h.start()
	l.settle(3)
	l.converge("a")
	if _, kept := findServer(l.leader().servers(), old); kept || h.self.ID == old {
		t.Fatalf("the old id %s lives on", old)
	}
}

func TestTwoWipedServersNeitherFoundNorRollBack(t *testing.T) {
	l := startLab(t, 3)
	l.put("a")
	l.converge("a")
	survivor, wiped := l.hosts[0], l.hosts[1:]
	for _, h := range wiped {
		h.wipe()
	}
	for _, h := range wiped {
		h.start()
	}
	for _, h := range wiped {
		until(t, h.name+" gives its reason", func() bool { return strings.Contains(h.log.String(), "cluster recover") })
		if h.ClusterID() != "" || h.raft.LastIndex() != 0 {
			t.Errorf("%s took part in cluster %q", h.name, h.ClusterID())
		}
	}
	if address, _, _ := survivor.Leader(); address != "" || !has(survivor.Stale(), "a") {
		t.Fatalf("the survivor follows %q, or lost its state", address)
	}
	if status := survivor.Status(t.Context()); status.Leader != "" || status.Tolerance != 0 || !status.Servers[0].Healthy || status.Servers[1].Healthy {
		t.Errorf("status without a leader is %+v", status)
	}
}

func TestNewServersWaitForAnOldOneUntilItIsWipedToo(t *testing.T) {
	l := startLab(t, 3)
	id, survivor, wiped := l.hosts[0].ClusterID(), l.hosts[0], l.hosts[1:]
	for _, h := range wiped {
		h.wipe()
	}
	// These two are enough to found a cluster, and one of them sees the survivor first.
	for _, h := range wiped {
		h.expect = 2
	}
	wiped[0].start()
	until(t, "it sees the survivor", func() bool { return strings.Contains(fmt.Sprint(wiped[0].bootstrap(t.Context())), "existing cluster") })
	survivor.stop()
	until(t, "the survivor is out of sight", func() bool { return len(wiped[0].mesh.Servers()) == 1 })
	wiped[1].start()
	until(t, "the two meet", func() bool { return len(wiped[0].mesh.Servers()) == 2 && len(wiped[1].mesh.Servers()) == 2 })
	for _, h := range wiped {
		if h.bootstrap(t.Context()) == nil {
			t.Fatalf("%s founded a cluster while the survivor was stopped", h.name)
		}
	}

	survivor.wipe()
	survivor.start()
	l.settle(3)
	if survivor.ClusterID() == id {
		t.Error("the new cluster has the old id")
	}
}

func TestEveryServerMoves(t *testing.T) {
	l := startLab(t, 3)
	l.put("a")
	for _, h := range l.hosts {
		h.stop()
	}
	// Two swap places, so that the old addresses answer as the wrong servers.
	first, second := l.hosts[0].port.Load(), l.hosts[1].port.Load()
	l.hosts[0].port.Store(second)
	l.hosts[1].port.Store(first)
	l.hosts[2].move()
	l.start()
	l.put("b")
	l.converge("a", "b")
	for _, h := range l.hosts {
		until(t, "the log has the new address", func() bool { return slices.Contains(l.leader().servers(), server{h.self, true}) })
	}
}

func TestAServerOfAnotherClusterIsRefused(t *testing.T) {
	l, foreign := startLab(t, 1), layOut(t, 1)
	foreign.start()
	ours, theirs := l.hosts[0], foreign.hosts[0]
	for _, kind := range []byte{raftByte, ForwardByte, controlByte} {
		_, err := theirs.connect(t.Context(), ours.address(1), kind, ours.self.ID)
		mention(t, err, "belongs to cluster "+ours.ClusterID())
	}
	_, err := ours.connect(t.Context(), ours.address(1), raftByte, "another-id")
	mention(t, err, "not another-id")

	theirs.stop()
	theirs.join = []string{ours.address(0)}
	mention(t, theirs.start().failure(), "belongs to cluster "+ours.ClusterID(), "--join")
	if servers := ours.servers(); len(servers) != 1 {
		t.Errorf("the cluster now has %v", servers)
	}
}

func TestASecondServerOfANameOrFolderIsRefused(t *testing.T) {
	l := startLab(t, 3)
	original := l.others(l.leader())[0]
	twin := l.newHost()
	twin.name = original.name
	mention(t, twin.start().failure(), "is named "+original.name+" too")

	original.stop()
	twin.wipe()
	must(t, os.CopyFS(twin.dir, os.DirFS(original.dir)))
	original.start()
	l.settle(3)
	mention(t, twin.start().failure(), "is a copy")
	l.settle(3)
}

func TestACopyOfTheLeadersFolderIsToldSo(t *testing.T) {
	l := startLab(t, 3)
	original := l.others(l.leader())[0]
	original.stop()
	twin := l.newHost()
	twin.name, twin.join = original.name, []string{}
	must(t, os.CopyFS(twin.dir, os.DirFS(original.dir)))
	l.lead(original.start())
	l.settle(3)
	mention(t, twin.start().failure(), "is a copy")
}

func TestAServerThatOnlyLooksAroundAnswersEveryPoll(t *testing.T) {
	l := newLab(t, 3)
	h := l.hosts[0].start()
	ctx, stop := context.WithCancel(t.Context())
	var looking sync.WaitGroup
	defer looking.Wait()
	defer stop()
	looking.Go(func() {
		for ctx.Err() == nil {
			_ = h.bootstrap(ctx)
		}
	})
	for range 2000 {
		_, err := h.answerPoll(peer{ID: "1", Name: "first"})
		must(t, err)
	}
}

func TestRemove(t *testing.T) {
	l := startLab(t, 4)
	remove := func(name string) error {
		return l.onLeader(func(h *host) error { return h.Remove(t.Context(), name) })
	}
	if err := remove("s9"); codeOf(err) != spec.CodeNotFound || !strings.Contains(err.Error(), "s1, s2, s3, s4") {
		t.Fatalf("removing a stranger: %v", err)
	}

	// The leader can be removed, and stops.
	leader := l.leader()
	if err := remove(leader.name); err != nil && codeOf(err) != spec.CodeNotFound {
		t.Fatal(err)
	}
	mention(t, leader.failure(), "was removed", "empty this server's data folder")
	l.settle(3)

	followers := l.others(l.leader())
	dead, live := followers[0], followers[1]
	dead.stop()
	if err := remove(live.name); codeOf(err) != spec.CodeConflict || !strings.Contains(err.Error(), "remove "+dead.name+" first") {
		t.Fatalf("removing the second of two working servers: %v", err)
	}
	must(t, remove(dead.name))
	l.settle(2)
	// It learns of that when it comes back, and is not added again.
	mention(t, dead.start().failure(), "was removed")
	l.settle(2)

	if err := remove(live.name); err != nil && codeOf(err) != spec.CodeNotFound {
		t.Fatal(err)
	}
	live.failure()
	mention(t, remove(l.leader().name), "only voter")
	l.put("still works")
}

func TestStatusShowsLagVersionsAndTolerance(t *testing.T) {
	l := startLab(t, 3)
	down := l.others(l.leader())[0]
	down.stop()
	l.put(keys("k", 5)...)
	for _, h := range l.reachable() {
		eventually(t, h.name+" reports the dead server", func() error {
			status := h.Status(t.Context())
			for i, s := range status.Servers {
				isDown := s.Name == down.name
				if s.Name != l.hosts[i].name || s.Address != l.hosts[i].address(0) || s.Healthy == isDown || (s.Lag >= 5) != isDown ||
					(s.Role == "leader") != (s.Name == status.Leader) || (!isDown && s.Version != "test") {
					return errors.New(s.Name + " is misreported")
				}
			}
			if status.Tolerance != 0 || status.Leader == "" || status.ID != h.ClusterID() || len(status.Servers) != 3 {
				return errors.New("the cluster is misreported")
			}
			return nil
		})
	}
}
