package transport

import (
	"io"
	"slices"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/store"
)

func TestARefusalIsWithheldOnlyFromALeadershipThatHasEnded(t *testing.T) {
	transport := &Transport{config: Config{Replicating: func(term uint64, _ raft.ServerID) bool { return term == 7 }}}
	for _, c := range []struct {
		asked, answered uint64
		withheld        bool
	}{{7, 7, false}, {7, 8, false}, {5, 5, false}, {5, 7, true}} {
		if err := transport.checkOutdated("one", c.asked, c.answered); (err != nil) != c.withheld {
			t.Errorf("asked in term %d and answered in %d: %v", c.asked, c.answered, err)
		}
	}
}

func TestAFollowerThatWritesAnswersOnlyEmptyMessagesOfItsTermAndVouchesForNothing(t *testing.T) {
	transport := &Transport{config: Config{Writing: func(term uint64) bool { return term == 7 }}}
	for name, c := range map[string]struct {
		command  any
		answered bool
	}{
		"a heartbeat":      {&raft.AppendEntriesRequest{Term: 7}, true},
		"a commit hint":    {&raft.AppendEntriesRequest{Term: 7, PrevLogEntry: 5, PrevLogTerm: 7, LeaderCommitIndex: 5}, true},
		"entries":          {&raft.AppendEntriesRequest{Term: 7, Entries: []*raft.Log{{Index: 1, Term: 7}}}, false},
		"a deposed leader": {&raft.AppendEntriesRequest{Term: 6}, false},
		"a newer leader":   {&raft.AppendEntriesRequest{Term: 8}, false},
		"a vote":           {&raft.RequestVoteRequest{Term: 7}, false},
	} {
		answers := make(chan raft.RPCResponse, 1)
		if got := transport.answerWhileWriting(raft.RPC{Command: c.command, RespChan: answers}); got != c.answered || got != (len(answers) == 1) {
			t.Errorf("%s: reported %v, and gave %d answers", name, got, len(answers))
		} else if got {
			if answer := (<-answers).Response.(*raft.AppendEntriesResponse); answer.Success || answer.Term != 7 {
				t.Errorf("%s: the answer is %+v", name, answer)
			}
		}
	}
}

func TestAmend(t *testing.T) {
	dir := t.TempDir()
	// A seeded folder has a snapshot of entry 2, from term 1.
	seed := store.Seed{Identity: store.Identity{Server: "one"}, Address: "one", Write: func(io.Writer) error { return nil }}
	if err := store.Create(dir, seed); err != nil {
		t.Fatal(err)
	}
	folder, err := store.Open(dir, store.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	transport := &Transport{config: Config{Folder: folder}}

	type message struct {
		previous, commit uint64
		entries          []uint64
	}
	for name, c := range map[string]struct{ sent, want message }{
		"a heartbeat":                  {message{}, message{}},
		"entries after the snapshot":   {message{5, 6, []uint64{6, 7}}, message{5, 6, []uint64{6, 7}}},
		"a commit past the entries":    {message{5, 90, []uint64{6}}, message{5, 6, []uint64{6}}},
		"a commit with no entries":     {message{5, 90, nil}, message{5, 5, nil}},
		"entries across the snapshot":  {message{0, 3, []uint64{1, 2, 3}}, message{2, 3, []uint64{3}}},
		"entries within the snapshot":  {message{0, 9, []uint64{1}}, message{}},
		"entries up to the snapshot's": {message{1, 9, []uint64{2}}, message{2, 2, nil}},
	} {
		request := &raft.AppendEntriesRequest{Term: 4, PrevLogEntry: c.sent.previous, LeaderCommitIndex: c.sent.commit}
		for _, index := range c.sent.entries {
			request.Entries = append(request.Entries, &raft.Log{Index: index})
		}
		transport.amend(request)
		got := message{previous: request.PrevLogEntry, commit: request.LeaderCommitIndex}
		for _, entry := range request.Entries {
			got.entries = append(got.entries, entry.Index)
		}
		if got.previous != c.want.previous || got.commit != c.want.commit || !slices.Equal(got.entries, c.want.entries) || request.Term != 4 {
			t.Errorf("%s became %v in term %d, want %v", name, got, request.Term, c.want)
		}
	}
	if got := transport.LeaderCommit(); got != 90 {
		t.Errorf("the leader's commit is %d, want 90", got)
	}
}
