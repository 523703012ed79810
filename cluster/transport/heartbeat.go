package transport

import (
	"time"

	"github.com/hashicorp/raft"
)

// Waking up is nearly all that an idle server does. Raft alone would send each
// follower some 35 messages a second at the default election timeout, each after
// a timer of its own. Here all followers share one beat.

func isHeartbeat(request *raft.AppendEntriesRequest) bool {
	return request.PrevLogEntry == 0 && len(request.Entries) == 0 && request.LeaderCommitIndex == 0
}

// heartbeat waits for the shared beat, and also tells the follower what is
// committed, which Raft's own does not.
//
// Invariant of the wait: it comes before the message is sent, never between the
// answer and Raft, so Raft's lease rests on answers as fresh as its own would be.
// No wait is longer than a third of the election timeout.
//
// Invariant of the commit index: it is read while this server leads the message's
// term, and goes with the last entry that the follower is known to share. The
// follower applies no further than that entry, and nothing if it lacks it.
func (t *Transport) heartbeat(peer raft.ServerID, address raft.ServerAddress, request raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	t.awaitBeat(t.Progress(peer, request.Term).asked)
	// The term is checked last, as a later one's commit index may cover other entries.
	if p, commit := t.Progress(peer, request.Term), t.config.CommitIndex(); p.Match > 0 && t.config.Replicating(request.Term, peer) {
		request.PrevLogEntry, request.PrevLogTerm, request.LeaderCommitIndex = p.Match, p.matchTerm, commit
	}
	if err := t.send(peer, address, &request, response); err != nil {
		return err
	}
	// After Prompt, Raft steps down for a refusal. Only a newer term is reason to.
	response.Success = response.Term <= request.Term
	return nil
}

// answerWhileWriting answers a heartbeat that waits behind a write of this follower,
// and reports whether it did. Otherwise one slow sync on a majority would end the
// leader's lease, and a large file makes all their disks slow at once.
//
// Invariant: the answer says only that this server is still in the leader's term.
// It changes nothing in Raft, and is a refusal, so it vouches for no entry. A leader
// ignores a heartbeat's refusal; after another empty message, it sends one entry again.
func (t *Transport) answerWhileWriting(rpc raft.RPC) bool {
	request, ok := rpc.Command.(*raft.AppendEntriesRequest)
	if !ok || len(request.Entries) > 0 || !t.config.Writing(request.Term) {
		return false
	}
	rpc.Respond(&raft.AppendEntriesResponse{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax},
		Term:      request.Term, LastLog: request.PrevLogEntry, NoRetryBackoff: true,
	}, nil)
	return true
}

// nextBeat returns the first beat after a message that was sent at the given time.
func (t *Transport) nextBeat(asked time.Time) time.Time {
	beat := t.config.ElectionTimeout / 3
	return asked.Add(beat - asked.Sub(t.started)%beat)
}

func (t *Transport) awaitBeat(asked time.Time) {
	if wait := time.Until(t.nextBeat(asked)); wait > 0 {
		_, _, _ = t.beats.Do("", func() (any, error) {
			t.alarm.sleep(wait)
			t.config.Prompt()
			return struct{}{}, nil
		})
	}
}
