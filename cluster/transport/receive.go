package transport

import (
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/store"
)

// pump hands messages to Raft one at a time, so that nothing comes between a
// snapshot and the repair that follows it.
func (t *Transport) pump() {
	for stuck := false; ; {
		select {
		case <-t.closed:
			return
		case <-t.campaign:
			header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}
			t.ask(&raft.TimeoutNowRequest{RPCHeader: header}, nil)
		case rpc := <-t.NetworkTransport.Consumer():
			switch request := rpc.Command.(type) {
			case *raft.AppendEntriesRequest:
				t.amend(request)
			case *raft.InstallSnapshotRequest:
				rpc.RespChan <- t.install(request, rpc.Reader)
				continue
			case *raft.TimeoutNowRequest:
				if t.config.Abstaining() {
					rpc.Respond(&raft.TimeoutNowResponse{}, errAbstaining)
					continue
				}
			}
			if stuck = !t.deliver(rpc, stuck); stuck {
				rpc.Respond(nil, errStuck)
			}
		}
	}
}

// deliver reports whether a message was taken before its sender gave up. Once one
// has waited in vain the next do not wait, or their connections would pile up for
// as long as Raft waits for the disk.
func (t *Transport) deliver(rpc raft.RPC, stuck bool) bool {
	select {
	case t.inbox <- rpc:
		return true
	default:
	}
	wait := Timeout
	if stuck {
		wait = time.Millisecond
	}
	for givenUp := time.After(wait); ; {
		select {
		case t.inbox <- rpc:
			return true
		case <-time.After(t.config.ElectionTimeout / 10):
			if t.answerWhileWriting(rpc) {
				return true
			}
		case <-givenUp:
			return false
		case <-t.closed:
			return false
		}
	}
}

func (t *Transport) ask(command any, body io.Reader) raft.RPCResponse {
	answer := make(chan raft.RPCResponse, 1)
	select {
	case t.inbox <- raft.RPC{Command: command, Reader: body, RespChan: answer}:
		select {
		case response := <-answer:
			return response
		case <-t.closed:
		}
	case <-t.closed:
	}
	return raft.RPCResponse{Error: raft.ErrTransportShutdown}
}

func (t *Transport) amend(request *raft.AppendEntriesRequest) {
	if request.LeaderCommitIndex > t.leaderCommit.Load() {
		t.leaderCommit.Store(request.LeaderCommitIndex)
	}
	// Raft commits up to the end of the follower's log, which past the entries
	// of this message may be a deposed leader's.
	matched := request.PrevLogEntry + uint64(len(request.Entries))
	request.LeaderCommitIndex = min(request.LeaderCommitIndex, matched)

	// What a snapshot covers is committed, so every leader agrees with it. Raft
	// would look for it in the log, and refuse the message if it is compacted.
	switch snapshot := t.config.Folder.Snapshot(); {
	case request.PrevLogEntry >= snapshot.Index:
	case matched < snapshot.Index:
		*request = raft.AppendEntriesRequest{RPCHeader: request.RPCHeader, Term: request.Term}
	default:
		request.Entries = request.Entries[snapshot.Index-request.PrevLogEntry:]
		request.PrevLogEntry, request.PrevLogTerm = snapshot.Index, snapshot.Term
	}
}

// install lets Raft install a snapshot, and then makes the log agree with it.
//
// Raft keeps the entries that it had, even those of a deposed leader. If they
// reach past the snapshot, the next append conflicts with them and the leader
// sends the snapshot again, for ever (hashicorp/raft#697). If they do not, this
// server could pass them on when it leads.
func (t *Transport) install(request *raft.InstallSnapshotRequest, body io.Reader) raft.RPCResponse {
	t.config.Snapshotting.Lock()
	defer t.config.Snapshotting.Unlock()
	folder := t.config.Folder
	message := &raft.AppendEntriesRequest{RPCHeader: request.RPCHeader, Term: request.Term}

	if request.LastLogIndex <= folder.Snapshot().Index || folder.Holds(request.LastLogIndex, request.LastLogTerm) {
		// It holds nothing new, and would take the state and the configuration back.
		if _, err := io.Copy(io.Discard, body); err != nil {
			return raft.RPCResponse{Error: err}
		}
		answer := t.ask(message, nil)
		if heard, ok := answer.Response.(*raft.AppendEntriesResponse); ok {
			answer.Response = &raft.InstallSnapshotResponse{RPCHeader: heard.RPCHeader, Term: heard.Term, Success: heard.Success}
		}
		return answer
	}

	answer := t.ask(request, body)
	if installed, ok := answer.Response.(*raft.InstallSnapshotResponse); !ok || !installed.Success {
		return answer
	}
	if err := folder.Supersede(); err != nil {
		t.config.Fatal(fmt.Errorf("drop the log before a snapshot: %w", err))
		return raft.RPCResponse{Error: err}
	}
	// Only an append makes Raft drop the rest, and correct its last index.
	message.Entries = []*raft.Log{store.Anchor(folder.Snapshot())}
	if heard, ok := t.ask(message, nil).Response.(*raft.AppendEntriesResponse); ok && !heard.Success {
		t.config.Fatal(fmt.Errorf("cannot write the log after the snapshot of entry %d", request.LastLogIndex))
	}
	t.config.Logger.Info("installed a snapshot", "index", request.LastLogIndex, "bytes", request.Size)
	return answer
}
