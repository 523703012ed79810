package transport

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/store"
)

// advance is a message that was sent before Raft asked for it.
type advance struct {
	request raft.AppendEntriesRequest
	// The rest is set once done is closed.
	done     chan struct{}
	answered time.Time
	response raft.AppendEntriesResponse
	err      error
}

// SendAhead sends entries that the leader is about to write to each follower that
// has all before them, and does not wait.
//
// Raft replicates an entry only after its own sync, so a commit would wait for two
// disks in turn. Raft still counts a follower only when it asks for the entries
// itself, after that sync, and is given the answer that came meanwhile.
//
// Invariant: an early answer proves that the follower has the entries, and nothing
// about who leads when it is handed on. So one that has aged is not handed on,
// since Raft would renew its lease by it, and a read counts no entry that was sent
// before the read arrived. If the leader's sync fails it steps down, so no other
// entry gets the same index and term.
func (t *Transport) SendAhead(entries []*raft.Log, commit uint64) {
	// A follower acts on a change of servers before it is committed.
	if store.DataBytes(entries) > maxBatchBytes || slices.ContainsFunc(entries, func(e *raft.Log) bool { return e.Type == raft.LogConfiguration }) {
		return
	}
	first := entries[0]
	t.mu.Lock()
	defer t.mu.Unlock()
	for peer, p := range t.peers {
		if p.term != first.Term || p.matchTerm != first.Term || p.Match != first.Index-1 || p.failing || !t.config.Replicating(p.term, peer) {
			continue
		}
		a := &advance{done: make(chan struct{}), request: raft.AppendEntriesRequest{
			RPCHeader: p.header, Term: p.term, PrevLogEntry: p.Match, PrevLogTerm: p.matchTerm,
			Entries: slices.Clone(entries), LeaderCommitIndex: commit,
		}}
		p.ahead = a
		address := p.address
		t.carry(func() {
			defer close(a.done)
			a.err = t.send(peer, address, &a.request, &a.response)
			a.answered = time.Now()
		})
	}
}

// carry runs send on a goroutine that is kept for the next, since a new one would
// grow its stack several times to encode a message.
func (t *Transport) carry(send func()) {
	select {
	case t.carriers <- send:
		return
	default:
	}
	go func() {
		for {
			send()
			select {
			case send = <-t.carriers:
			case <-t.closed:
				return
			}
		}
	}()
}

// maxAnswerAge is the most by which an early answer can lengthen the leader's lease.
func (t *Transport) maxAnswerAge() time.Duration { return t.config.ElectionTimeout / 10 }

// answeredAhead fills in the response if the follower took the request's entries
// from SendAhead. Otherwise they are to be sent, which does no harm twice. An empty
// request waits for that answer too, since a follower refuses it while it writes.
func (t *Transport) answeredAhead(peer raft.ServerID, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) bool {
	t.mu.Lock()
	var a *advance
	if p := t.peers[peer]; p != nil && p.term == request.Term && p.ahead != nil && p.ahead.request.PrevLogEntry == request.PrevLogEntry {
		if a = p.ahead; len(request.Entries) > 0 {
			p.ahead = nil
		}
	}
	t.mu.Unlock()
	if a == nil {
		return false
	}
	<-a.done
	if len(request.Entries) == 0 || a.err != nil || !a.response.Success || len(a.request.Entries) < len(request.Entries) || time.Since(a.answered) > t.maxAnswerAge() {
		return false
	}
	*response = a.response
	return true
}
