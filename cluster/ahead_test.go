package cluster

import (
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// startUnhurried returns a lab whose leader outlasts a stall of several seconds,
// and whose followers have all of its log.
func startUnhurried(t *testing.T, noSendAhead bool) (*lab, *host) {
	l := newLab(t, 3)
	l.tune = func(c *Config) { c.ElectionTimeout, c.NoSendAhead = 3*time.Second, noSendAhead }
	l.start()
	h := l.leader()
	l.put("a")
	l.awaitMatch(h, h.raft.LastIndex())
	return l, h
}

// awaitMatch waits until every follower has told the leader that it has an entry.
func (l *lab) awaitMatch(leader *host, index uint64) {
	l.t.Helper()
	for _, follower := range l.others(leader) {
		until(l.t, follower.name+" has the entry", func() bool {
			return leader.transport.Progress(raft.ServerID(follower.self.ID), leader.raft.CurrentTerm()).Match >= index
		})
	}
}

// putInBackground returns the outcome of a write on a channel.
func (h *host) putInBackground(key string) chan error {
	done := make(chan error, 1)
	go func() { done <- put(h.lab.t.Context(), h.Node, key, "x") }()
	return done
}

func TestFollowersWriteBesideTheLeaderAndCommitWaitsForIt(t *testing.T) {
	l, h := startUnhurried(t, false)
	last, release := h.raft.LastIndex(), h.stall()
	done := h.putInBackground("b")
	l.awaitMatch(h, last+1)
	if h.raft.CommitIndex() > last || len(done) > 0 {
		t.Error("the entry was committed before the leader had written it")
	}
	release()
	must(t, <-done)
	l.converge("a", "b")
}

func TestWithoutSendAheadFollowersWaitForTheLeadersDisk(t *testing.T) {
	l, h := startUnhurried(t, true)
	last, release := h.raft.LastIndex(), h.stall()
	done := h.putInBackground("b")
	until(t, "the leader is inside the write", func() bool { return h.folder.Stalled() > 0 })
	for _, follower := range l.others(h) {
		// An entry sent ahead would have left before this heartbeat.
		heard := follower.raft.LastContact()
		until(t, "it hears from the leader", func() bool { return follower.raft.LastContact().After(heard) })
		if follower.raft.LastIndex() > last {
			t.Errorf("%s has the entry before the leader", follower.name)
		}
	}
	release()
	must(t, <-done)
	l.converge("a", "b")
}

func TestAReadCountsNoEntryThatWasSentBeforeIt(t *testing.T) {
	l, h := startUnhurried(t, false)
	last, release := h.raft.LastIndex(), h.stall()
	done := h.putInBackground("before the read")
	l.awaitMatch(h, last+1)
	confirms := h.Mark()
	release()
	must(t, <-done)
	if confirms(h.Stale()) {
		t.Error("answers from before the read confirm it")
	}
	must(t, put(t.Context(), h.Node, "after the read", "x"))
	if !confirms(h.Stale()) {
		t.Error("a commit after the read does not confirm it")
	}
}

func TestAnAnswerThatHasAgedDoesNotKeepALeaderInPlace(t *testing.T) {
	l, h := startUnhurried(t, false)
	last, release := h.raft.LastIndex(), h.stall()
	done := h.putInBackground("b")
	l.awaitMatch(h, last+1)
	l.cut(h)
	answeredAt := h.folder.Stalled()
	until(t, "the answers have aged", func() bool { return h.folder.Stalled() > answeredAt+h.config.ElectionTimeout/5 })
	release()
	if err := <-done; err == nil {
		t.Error("Raft was handed answers from before the leader was cut off")
	}
}

func TestALeaderWhoseWriteFailsNeverReusesTheIndexThatItSentAhead(t *testing.T) {
	l, h := startUnhurried(t, false)
	last, term, failing := h.raft.LastIndex(), h.raft.CurrentTerm(), make(chan struct{})
	fail := sync.OnceFunc(func() { close(failing) })
	defer fail()
	h.fault.Store(new(func() error {
		<-failing
		h.fault.Store(nil)
		return syscall.EIO
	}))
	done := h.putInBackground("sent ahead")
	l.awaitMatch(h, last+1)
	fail()
	if err := <-done; err == nil {
		t.Fatal("the write succeeded")
	}
	if put(t.Context(), h.Node, "in its place", "x") == nil && h.raft.CurrentTerm() == term {
		t.Fatal("it appended again in the same term")
	}
	l.others(h)[0].transport.Campaign()
	l.converge("a", "sent ahead")
}
