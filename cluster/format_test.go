package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/titan/titan/cluster/store"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

func startFormat1Lab(t *testing.T, servers int) *lab {
	l := newLab(t, servers)
	for _, h := range l.hosts {
		h.expect = 0
	}
	must(t, store.Create(l.hosts[0].dir, seedOf(fsm.New())))
	l.start()
	return l
}

// upgrade stands in for the scheduler, and calls between after the servers are checked.
func (h *host) upgrade(between func()) error {
	_, err := h.Upgrade(h.lab.t.Context(), func(_ context.Context, op fsm.Op, stillLeads func() error) error {
		between()
		if err := stillLeads(); err != nil {
			return err
		}
		d := h.Fork().Draft(h.raft.CurrentTerm(), time.Now(), 1)
		if _, err := d.Write(fsm.Request{Tenant: spec.DefaultTenant, Op: op}); err != nil {
			return err
		}
		// The scheduler may take a request whose context has ended, so that must not be what stops it.
		return h.Append(h.lab.t.Context(), d.Entries()[0])
	})
	return err
}

func oldGreeting(cluster string) greeting {
	return greeting{Version: protocolVersion, Cluster: cluster, From: peer{ID: "old", Name: "old", Address: "127.0.0.1:1"}, Release: "first", Format: 1}
}

func TestEveryFounderKnowsTheFormatBeforeTheFirstEntry(t *testing.T) {
	for _, h := range startLab(t, 3).hosts {
		if h.folder.Format() != fsm.Format || h.Stale().Format != 1 {
			t.Errorf("%s has a folder of format %d and a state of format %d", h.name, h.folder.Format(), h.Stale().Format)
		}
	}
}

func TestAnOldServerCannotJoinBetweenAnUpgradesCheckAndItsEntry(t *testing.T) {
	h := startFormat1Lab(t, 1).leader()
	admitted := make(chan error, 1)
	must(t, h.upgrade(func() {
		go func() { admitted <- h.admit(t.Context(), oldGreeting(""), false) }()
		// A barrier's time, several times over, is enough for a change that nothing holds back.
		for range 10 {
			must(t, h.confirm(t.Context()))
		}
	}))
	mention(t, <-admitted, "server old (release first) supports only up to 1", "start it with release test")
	if servers := h.servers(); len(servers) != 1 {
		t.Errorf("the servers are %v", servers)
	}
	for _, kind := range []byte{raftByte, ForwardByte} {
		caller := oldGreeting(h.ClusterID())
		caller.To = h.self.ID
		mention(t, h.checkGreeting(caller, kind), "supports only up to 1")
	}
	until(t, "the folder has the new format", func() bool { return h.folder.Format() == fsm.Format })
}

func TestANonVoterThatDoesNotAnswerHoldsAnUpgradeBack(t *testing.T) {
	h := startFormat1Lab(t, 1).leader()
	must(t, h.admit(t.Context(), oldGreeting(""), false))
	mention(t, h.upgrade(func() { t.Error("the check passed") }), "server old does not answer")
}

func TestAnUpgradesCheckHoldsForOneTerm(t *testing.T) {
	l := startFormat1Lab(t, 3)
	err := l.onLeader(func(h *host) error {
		checked := false
		err := h.upgrade(func() {
			checked = true
			l.lead(l.others(h)[0])
			l.lead(h)
		})
		if checked && errors.Is(err, errNotLeader) {
			return nil
		}
		return errors.Join(err, errors.New("the entry was not refused for its term"))
	})
	must(t, err)
	l.converge()
	if format := l.leader().Format(); format != 1 {
		t.Errorf("the format is %d", format)
	}
}
