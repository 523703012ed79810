package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	dto "github.com/prometheus/client_model/go"
)

// startPatient returns a lab in which no timeout comes soon, and its leader. Each
// follower has applied the whole log.
func startPatient(t *testing.T, servers int) (*lab, *host) {
	l := newLab(t, servers)
	l.tune = func(c *Config) { c.ElectionTimeout = 4 * time.Second }
	l.start()
	l.put("a")
	return l, l.level()
}

func (l *lab) level() (leader *host) {
	l.t.Helper()
	l.converge()
	leader = l.leader()
	l.awaitMatch(leader, leader.raft.LastIndex())
	return leader
}

func (h *host) earlyElections() int {
	var metric dto.Metric
	must(h.lab.t, h.metrics.earlyElections.Write(&metric))
	return int(metric.GetCounter().GetValue())
}

// followersOf puts last the one that would win a tie.
func (l *lab) followersOf(leader *host) []*host {
	return slices.SortedFunc(slices.Values(l.others(leader)), func(a, b *host) int { return strings.Compare(a.self.ID, b.self.ID) })
}

// holdApplying makes a server as slow to apply entries as one that replays a long log.
func (h *host) holdApplying() (release func()) {
	h.machine.mu.Lock()
	release = sync.OnceFunc(h.machine.mu.Unlock)
	h.lab.t.Cleanup(release)
	return release
}

// awaitInquiry waits until a follower has lost the leader's connections, and has
// decided against an election.
func (h *host) awaitInquiry(leader *host) {
	h.lab.t.Helper()
	until(h.lab.t, h.name+" has looked into the hangup", func() bool {
		if h.earlyElections() > 0 {
			h.lab.t.Fatalf("%s started an election", h.name)
		}
		h.inbound.mu.Lock()
		defer h.inbound.mu.Unlock()
		return h.inbound.open[leader.self.ID] == 0 && h.inbound.hangup == nil
	})
}

func (l *lab) expectEarlyElection(winner *host, term uint64) {
	l.t.Helper()
	if got := l.leader(); got != winner || got.raft.CurrentTerm() != term {
		l.t.Fatalf("%s leads in term %d, and not %s in term %d", got.name, got.raft.CurrentTerm(), winner.name, term)
	}
	for _, h := range l.reachable() {
		if got := h.earlyElections(); (got == 1) != (h == winner) {
			l.t.Errorf("%s started %d elections early, and %s won", h.name, got, winner.name)
		}
	}
}

func TestOneServerReplacesADeadLeaderWithoutATimeout(t *testing.T) {
	t.Parallel()
	for name, servers := range map[string]int{"of three": 3, "of five": 5} {
		t.Run(name, func(t *testing.T) {
			l, leader := startPatient(t, servers)
			followers, term := l.followersOf(leader), leader.raft.CurrentTerm()
			if servers == 5 {
				followers[0].stop()
			}
			dead, winner := leader.self, followers[len(followers)-1]
			leader.stop()
			l.expectEarlyElection(winner, term+1)
			if late := winner.witness(t.Context(), dead, term); late == nil || !late.Candidate {
				t.Errorf("a server that asks late is told %+v, and would stand too", late)
			}
			l.put("b")
			l.converge("a", "b")
		})
	}
}

func TestAnEntryThatIsStillBeingWrittenCountsInTheChoice(t *testing.T) {
	l, leader := startUnhurried(t, true)
	followers, term := l.followersOf(leader), leader.raft.CurrentTerm()
	release := followers[0].stall()
	must(t, leader.transport.WithReplicationHeld(t.Context(), raft.ServerID(followers[1].self.ID), func() {
		written := leader.putInBackground("b")
		until(t, "one follower is inside the write", func() bool { return followers[0].folder.Stalled() > 0 })
		leader.Node.stop() // closes its port and connections, and does not wait for the replication
		<-written
	}))
	leader.stop()
	release()
	l.expectEarlyElection(followers[0], term+1)
	l.converge("a", "b")
}

func TestAServerThatIsReplayingLeavesTheElectionToAnother(t *testing.T) {
	l, leader := startPatient(t, 3)
	followers, term := l.followersOf(leader), leader.raft.CurrentTerm()
	release := followers[1].holdApplying()
	l.put("b")
	l.awaitMatch(leader, leader.raft.LastIndex())
	until(t, "the other has applied the entry", func() bool { return has(followers[0].Stale(), "b") })
	leader.stop()
	l.expectEarlyElection(followers[0], term+1)
	l.put("c")
	release()
	l.converge("a", "b", "c")
}

func TestALeaderThatIsReplayingHandsOver(t *testing.T) {
	l, leader := startPatient(t, 3)
	followers := l.followersOf(leader)
	release := followers[1].holdApplying()
	l.put("b")
	until(t, "the other has applied the entry", func() bool { return has(followers[0].Stale(), "b") })
	// Only the slow server gets the last entry, so only it can be elected.
	l.reject(link{leader, followers[0]})
	l.put("c")
	leader.stop()
	l.put("d")
	if got := l.leader(); got != followers[0] {
		t.Errorf("%s leads", got.name)
	}
	release()
	l.converge("a", "b", "c", "d")
}

func TestATransferWaitsForAServerThatWouldHandBack(t *testing.T) {
	l, leader := startPatient(t, 3)
	target, term := l.followersOf(leader)[0], leader.raft.CurrentTerm()
	release := target.holdApplying()
	l.put("b")
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := leader.Transfer(ctx, target.name); err == nil || !leader.leads(term) {
		t.Fatalf("the transfer ended with %v, and the term went from %d to %d", err, term, leader.raft.CurrentTerm())
	}
	release()
	must(t, leader.Transfer(t.Context(), target.name))
	if !target.leads(term + 1) {
		t.Errorf("%s leads", l.leader().name)
	}
}

func TestAMinoritysEvidenceDeposesNoLeader(t *testing.T) {
	t.Parallel()
	for name, servers := range map[string]int{"one of three": 3, "two of five": 5} {
		t.Run(name, func(t *testing.T) {
			l, leader := startPatient(t, servers)
			few, term := l.followersOf(leader)[servers/2:], leader.raft.CurrentTerm()
			var links []link
			for _, h := range few {
				links = append(links, link{leader, h}, link{h, leader})
			}
			l.reject(links...)
			for _, h := range few {
				h.awaitInquiry(leader)
			}
			l.reject()
			l.put("b")
			l.converge("a", "b")
			if !leader.leads(term) {
				t.Error("the leader lost its place")
			}
		})
	}
}

func TestHalfOfTheEvidenceDeposesNoLeader(t *testing.T) {
	t.Parallel()
	t.Run("connections close and none is refused", func(t *testing.T) {
		l, leader := startPatient(t, 3)
		followers := l.followersOf(leader)
		l.reject(link{leader, followers[0]}, link{leader, followers[1]})
		followers[0].awaitInquiry(leader)
		followers[1].awaitInquiry(leader)
	})
	t.Run("connections close and new ones fail otherwise", func(t *testing.T) {
		l, leader := startPatient(t, 3)
		followers := l.followersOf(leader)
		l.cut(leader)
		followers[0].awaitInquiry(leader)
		followers[1].awaitInquiry(leader)
	})
	t.Run("a witness is refused and still hears the leader", func(t *testing.T) {
		l, leader := startPatient(t, 3)
		followers := l.followersOf(leader)
		l.reject(link{followers[0], leader}, link{followers[1], leader}, link{leader, followers[1]})
		followers[1].awaitInquiry(leader)
	})
}

func TestLinksThatFailInTurnDeposeNoLeader(t *testing.T) {
	l, leader := startPatient(t, 3)
	followers := l.followersOf(leader)
	// The first would win the election, and the leader has yet to reach it again.
	l.reject(link{leader, followers[1]}, link{followers[1], leader})
	until(t, "the first is refused", func() bool { return l.refusalsOf(link{followers[1], leader}) > 0 })
	l.reject(link{leader, followers[1]}, link{leader, followers[0]}, link{followers[0], leader})
	followers[1].awaitInquiry(leader)
	followers[0].awaitInquiry(leader)
}

// A firewall can show a majority all that a dead leader would. The leader then lives on
// beside its successor, and no timeout has told it so.
func TestALivingLeaderThatIsTakenForDeadConfirmsNothing(t *testing.T) {
	l, old := startPatient(t, 3)
	followers := l.followersOf(old)
	l.reject(link{old, followers[0]}, link{old, followers[1]}, link{followers[0], old}, link{followers[1], old})
	successor := followers[1]
	until(t, "another leads", func() bool { return successor.leadership.view().leading != nil })
	must(t, put(t.Context(), successor.Node, "b", "x"))
	written := old.putInBackground("c")
	if _, err := old.Read(t.Context()); err == nil {
		t.Error("the old leader served a read that lacks its successor's write")
	}
	if <-written == nil {
		t.Error("the old leader committed an entry, by which it would renew leases")
	}
	l.reject()
	l.converge("a", "b")
}

func TestShouldCampaign(t *testing.T) {
	own := standing{ID: "b", LastTerm: 3, LastIndex: 10, Applied: 8, Candidate: true}
	for name, c := range map[string]struct {
		others []standing
		needed int
		want   bool
	}{
		"no witness":                          {nil, 2, false},
		"a longer log of an older term":       {[]standing{{"c", 2, 20, 9, true}}, 2, true},
		"a shorter log of a newer term":       {[]standing{{"a", 4, 9, 0, true}}, 2, false},
		"more applied":                        {[]standing{{"a", 3, 10, 9, true}}, 2, false},
		"more applied of a shorter log":       {[]standing{{"c", 3, 9, 9, true}}, 2, true},
		"a better one that does not stand":    {[]standing{{"c", 3, 10, 9, false}}, 2, true},
		"a witness that would refuse to vote": {[]standing{{"a", 3, 11, 0, false}, {"c", 3, 9, 0, true}}, 3, false},
	} {
		if got := shouldCampaign(own, c.others, c.needed); got != c.want {
			t.Errorf("with %s: %t", name, got)
		}
	}
}
