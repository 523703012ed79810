package transport

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

// maxBatchBytes splits what Raft batches by count alone. A batch has to arrive and
// be written within Timeout.
const maxBatchBytes = 2 << 20

var (
	errSilenced   = errors.New("this server cannot write its log")
	errStuck      = errors.New("this server is waiting for its disk")
	errOutdated   = errors.New("this server no longer leads in that term")
	errAbstaining = errors.New("this server is not standing for election")
)

// Progress is what a leader knows of one follower.
type Progress struct {
	// Match is the last entry that it is known to have.
	Match uint64
	// Current is when it last had every committed entry. It is zero while
	// messages to it fail.
	Current time.Time

	term uint64
	// asked is when the last message that it answered was sent.
	asked   time.Time
	failing bool

	// For SendAhead: the term of Match, how Raft last addressed it, and what is on its way.
	matchTerm uint64
	address   raft.ServerAddress
	header    raft.RPCHeader
	ahead     *advance
}

// Progress returns what has been learnt of a follower in the given term.
func (t *Transport) Progress(peer raft.ServerID, term uint64) Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.peers[peer]; p != nil && p.term == term {
		return *p
	}
	return Progress{}
}

// AppendEntries sends entries or a heartbeat.
func (t *Transport) AppendEntries(peer raft.ServerID, address raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	if isHeartbeat(request) {
		return t.heartbeat(peer, address, *request, response)
	}
	t.yield(peer, request.Term)
	if t.answeredAhead(peer, request, response) {
		return nil
	}
	part := *request
	for rest := request.Entries; ; {
		count, size := 0, 0
		for count < len(rest) && size < maxBatchBytes {
			size += len(rest[count].Data)
			count++
		}
		part.Entries, rest = rest[:count], rest[count:]
		if err := t.sendUntilAnswered(peer, address, &part, response); err != nil || !response.Success || len(rest) == 0 {
			return err
		}
		last := part.Entries[count-1]
		part.PrevLogEntry, part.PrevLogTerm = last.Index, last.Term
	}
}

// sendUntilAnswered sends until it is answered. Told of the failures, Raft would back off
// for up to ten seconds, while a follower that is back looks healthy and cannot
// help to commit.
func (t *Transport) sendUntilAnswered(peer raft.ServerID, address raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	for tries := 0; ; tries++ {
		err := t.send(peer, address, request, response)
		if err == nil || !t.config.Replicating(request.Term, peer) {
			return err
		}
		// The first failures may only be pooled connections to an earlier process.
		if tries >= poolSize && !t.pause(t.config.ElectionTimeout/4) {
			return err
		}
	}
}

func (t *Transport) send(peer raft.ServerID, address raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	if t.config.Silenced() {
		return errSilenced
	}
	asked := time.Now()
	err := t.NetworkTransport.AppendEntries(peer, address, request, response)

	t.mu.Lock()
	p := t.peers[peer]
	if p == nil || p.term < request.Term {
		p = &Progress{term: request.Term}
		t.peers[peer] = p
	}
	changed := p.term == request.Term && p.failing != (err != nil)
	if p.term == request.Term {
		p.address, p.header = address, request.RPCHeader
		p.record(asked, request, response, err)
	}
	t.mu.Unlock()

	switch {
	case !changed || t.IsShutdown():
	case err != nil:
		t.config.Logger.Warn("cannot reach a server", "server", string(address), "error", err)
	default:
		t.config.Logger.Info("reached a server again", "server", string(address))
	}
	if err != nil {
		return err
	}
	return t.checkOutdated(peer, request.Term, response.Term)
}

// checkOutdated withholds a refusal from a leadership that has ended. Raft would
// fail that term's prompts with it, and step down even if it leads again by now.
func (t *Transport) checkOutdated(peer raft.ServerID, asked, answered uint64) error {
	if answered > asked && !t.config.Replicating(asked, peer) {
		return errOutdated
	}
	return nil
}

func (p *Progress) record(asked time.Time, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse, err error) {
	if p.failing = err != nil; p.failing {
		p.Current = time.Time{}
		return
	}
	p.asked = asked
	if response.Success && !isHeartbeat(request) {
		index, term := request.PrevLogEntry, request.PrevLogTerm
		if count := len(request.Entries); count > 0 {
			index, term = request.Entries[count-1].Index, request.Entries[count-1].Term
		}
		p.advance(index, term)
		if p.Match >= request.LeaderCommitIndex {
			p.Current = time.Now()
		}
	}
}

func (p *Progress) advance(index, term uint64) {
	if index >= p.Match {
		p.Match, p.matchTerm = index, term
	}
}

// InstallSnapshot sends a snapshot.
func (t *Transport) InstallSnapshot(peer raft.ServerID, address raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	// A snapshot cannot be sent twice, so it is a heartbeat that waits for the peer.
	heartbeat := raft.AppendEntriesRequest{RPCHeader: request.RPCHeader, Term: request.Term}
	if err := t.sendUntilAnswered(peer, address, &heartbeat, &raft.AppendEntriesResponse{}); err != nil {
		return err
	}
	t.config.Logger.Info("sending a snapshot", "server", string(address), "index", request.LastLogIndex, "bytes", request.Size)
	if err := t.NetworkTransport.InstallSnapshot(peer, address, request, response, data); err != nil {
		return err
	}
	t.mu.Lock()
	if p := t.peers[peer]; response.Success && p.term == request.Term {
		p.advance(request.LastLogIndex, request.LastLogTerm)
	}
	t.mu.Unlock()
	return t.checkOutdated(peer, request.Term, response.Term)
}

// RequestPreVote asks whether the peer would vote for this server.
func (t *Transport) RequestPreVote(peer raft.ServerID, address raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return t.askForVote(func() error { return t.NetworkTransport.RequestPreVote(peer, address, request, response) })
}

// RequestVote asks for the peer's vote.
func (t *Transport) RequestVote(peer raft.ServerID, address raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return t.askForVote(func() error { return t.NetworkTransport.RequestVote(peer, address, request, response) })
}

// askForVote tries again after a quick failure. The pooled connection may be to an
// earlier process of the peer, and Raft would sit out the election for it.
func (t *Transport) askForVote(ask func() error) (err error) {
	if t.config.Silenced() || t.config.Abstaining() {
		return errAbstaining
	}
	for began, tries := time.Now(), 0; tries <= poolSize && time.Since(began) < t.config.ElectionTimeout; tries++ {
		if err = ask(); err == nil {
			break
		}
	}
	return err
}
