package transport

import (
	"slices"

	"github.com/hashicorp/raft"
)

// advance is a message that was sent before Raft asked for it.
type advance struct {
	request raft.AppendEntriesRequest
	// The rest is set once done is closed.
	done     chan struct{}
	response raft.AppendEntriesResponse
	err      error
}

// SendAhead sends entries that the leader is about to write to each follower that
// has all before them, and does not wait.
//
// Raft replicates an entry only after its own sync, so a commit would wait for two
// disks in turn. Raft still counts a follower only when it asks for the entries
// itself, after that sync, and is given the answer that came meanwhile. If the
// sync fails the leader steps down, so no other entry gets the same index and term.
func (t *Transport) SendAhead(entries []*raft.Log, commit uint64) {
	size := 0
	for _, entry := range entries {
		size += len(entry.Data)
		// A follower acts on a change of members before it is committed.
		if entry.Type == raft.LogConfiguration || size > maxBatchBytes {
			return
		}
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

// answeredAhead fills in the response if the follower took the request's entries
// from SendAhead. Otherwise they are to be sent, which does no harm twice.
func (t *Transport) answeredAhead(peer raft.ServerID, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) bool {
	if len(request.Entries) == 0 {
		return false
	}
	t.mu.Lock()
	var a *advance
	if p := t.peers[peer]; p != nil && p.term == request.Term && p.ahead != nil && p.ahead.request.PrevLogEntry == request.PrevLogEntry {
		a, p.ahead = p.ahead, nil
	}
	t.mu.Unlock()
	if a == nil {
		return false
	}
	<-a.done
	if a.err != nil || !a.response.Success || len(a.request.Entries) < len(request.Entries) {
		return false
	}
	*response = a.response
	return true
}
