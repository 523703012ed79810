package transport

import (
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

type tcpStream struct{ net.Listener }

func (tcpStream) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	return net.DialTimeout("tcp", string(address), timeout)
}

// pair is a leader's transport in term 7, and a follower that the test plays.
type pair struct {
	t        *testing.T
	leader   *Transport
	follower *raft.NetworkTransport
	deposed  atomic.Bool
	// beaten is set each time that the wait for a beat ends.
	beaten atomic.Bool
}

func newPair(t *testing.T) *pair {
	p := &pair{t: t}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		p.follower, err = raft.NewTCPTransportWithLogger("127.0.0.1:0", nil, 1, Timeout, hclog.NewNullLogger())
	}
	if err == nil {
		p.leader, err = New(Config{
			Stream: tcpStream{listener}, ElectionTimeout: 300 * time.Millisecond,
			Replicating: func(term uint64, _ raft.ServerID) bool { return term == 7 && !p.deposed.Load() },
			CommitIndex: func() uint64 { return 9 }, Prompt: func() { p.beaten.Store(true) }, Silenced: func() bool { return false },
			Logger: slog.New(slog.DiscardHandler), RaftLogger: hclog.NewNullLogger(),
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.leader.Close()
		p.follower.Close()
	})
	return p
}

// exchange has Raft ask for a message, and returns what the follower got and what Raft was told.
func (p *pair) exchange(request raft.AppendEntriesRequest, answer raft.AppendEntriesResponse) (got raft.AppendEntriesRequest, told raft.AppendEntriesResponse) {
	p.t.Helper()
	done := make(chan error, 1)
	go func() { done <- p.leader.AppendEntries("follower", p.follower.LocalAddr(), &request, &told) }()
	select {
	case rpc := <-p.follower.Consumer():
		got = *rpc.Command.(*raft.AppendEntriesRequest)
		p.beaten.Store(false)
		rpc.Respond(&answer, nil)
	case err := <-done:
		p.t.Fatalf("Raft was answered (%v) though nothing was sent", err)
	}
	if err := <-done; err != nil {
		p.t.Fatal(err)
	}
	return got, told
}

var (
	beat     = raft.AppendEntriesRequest{Term: 7}
	accepted = raft.AppendEntriesResponse{Term: 7, Success: true}
)

func TestEachHeartbeatIsSentAndItsAnswerIsNotHeldBack(t *testing.T) {
	p := newPair(t)
	for range 4 {
		if _, told := p.exchange(beat, accepted); !told.Success || p.beaten.Load() {
			t.Fatalf("Raft was told %+v, or only after a beat", told)
		}
	}
	if _, told := p.exchange(beat, raft.AppendEntriesResponse{Term: 8}); told.Success {
		t.Error("a newer term was hidden from Raft")
	}
}

func TestNoHeartbeatWaitsLongerThanAThirdOfTheElectionTimeout(t *testing.T) {
	transport := &Transport{config: Config{ElectionTimeout: 300 * time.Millisecond}, started: time.Now()}
	for after := time.Duration(0); after < time.Second; after += 7 * time.Millisecond {
		asked := transport.started.Add(after)
		next := transport.nextBeat(asked)
		if wait := next.Sub(asked); wait <= 0 || wait > 100*time.Millisecond || next.Sub(transport.started)%(100*time.Millisecond) != 0 {
			t.Fatalf("after a message at %s the next beat is %s later", after, wait)
		}
	}
}

func TestACommitIndexGoesOnlyWithAnEntryThatTheFollowerShares(t *testing.T) {
	p := newPair(t)
	expect := func(when string, index, term, commit uint64) {
		t.Helper()
		if got, _ := p.exchange(beat, accepted); got.PrevLogEntry != index || got.PrevLogTerm != term || got.LeaderCommitIndex != commit {
			t.Errorf("%s, a heartbeat says that %d is committed, after entry %d of term %d", when, got.LeaderCommitIndex, got.PrevLogEntry, got.PrevLogTerm)
		}
	}
	entry := func(index uint64) raft.AppendEntriesRequest {
		return raft.AppendEntriesRequest{Term: 7, PrevLogEntry: index - 1, PrevLogTerm: 6, Entries: []*raft.Log{{Index: index, Term: 6}}}
	}
	expect("before any entry", 0, 0, 0)
	p.exchange(entry(8), raft.AppendEntriesResponse{Term: 7})
	expect("after a refusal", 0, 0, 0)
	p.exchange(entry(5), accepted)
	expect("after an entry", 5, 6, 9)
	p.deposed.Store(true)
	expect("once deposed", 0, 0, 0)
}
