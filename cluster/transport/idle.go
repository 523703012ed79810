package transport

import (
	"time"

	"github.com/hashicorp/raft"
)

// Waking up is nearly all that an idle server does, and Raft alone would send each
// follower some 35 messages a second at the default election timeout.

// beat is the time between two heartbeats.
func (t *Transport) beat() time.Duration { return t.config.ElectionTimeout / 3 }

// awaitBeat holds a heartbeat until the next beat, which all followers share,
// unless one has passed since the last message.
func (t *Transport) awaitBeat(peer raft.ServerID, term uint64) {
	asked := t.Progress(peer, term).asked
	t.pause(time.Until(asked.Add(t.beat() - asked.Sub(t.started)%t.beat())))
}

// saysNothingNew fills in the response to a message that only repeats the commit
// index, to a follower that answered at the last beat. Raft takes that for
// contact, so a leader that is cut off steps down up to a beat later. No read
// or write depends on when it does.
func (t *Transport) saysNothingNew(peer raft.ServerID, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) bool {
	p := t.Progress(peer, request.Term)
	if len(request.Entries) > 0 || p.failing || p.Match != request.PrevLogEntry || p.Match != request.LeaderCommitIndex || p.told != p.Match ||
		time.Since(p.asked) > t.beat() {
		return false
	}
	*response = raft.AppendEntriesResponse{Term: request.Term, LastLog: p.Match, Success: true}
	t.mu.Lock()
	defer t.mu.Unlock()
	if current := t.peers[peer]; current.term == request.Term && !current.failing {
		current.Current = p.asked
	}
	return true
}
