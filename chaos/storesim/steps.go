package storesim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/store"
)

// step is one write, as Raft or the server makes it.
type step struct {
	name string
	do   func(*store.Folder) error
	// change returns the content once the write has taken effect.
	change func(content) content
	// crucial marks a write after whose failure the server stops.
	crucial bool
}

// sizes take an append to the journal, fill that, or go around it.
var sizes = []int{20, 20, 300, 300, 4000, 9000, 100_000, 140_000}

// next picks the writes of one event.
func (r *run) next() []step {
	c := r.acknowledged
	switch draw := r.rand.IntN(20); {
	case c.Term == 0 || draw < 3:
		return []step{raiseTerm(c.Term + 1), castVote(vote{c.Term + 1, fmt.Sprint("s", r.rand.IntN(5))})}
	case draw < 5 && len(c.Log) > 0:
		from := c.Log[r.rand.IntN(len(c.Log))].Index
		replace := r.appendFrom(from, c.Term+1)
		replace.crucial = true
		return []step{raiseTerm(c.Term + 1), cutBack(from, c.last().Index), replace}
	case draw < 7 && len(c.Log) > 0:
		s := c.Log[r.rand.IntN(len(c.Log))]
		s.Size = r.size()
		keep := c.Snapshot.Index + r.rand.Uint64N(s.Index-c.Snapshot.Index+1)
		return []step{saveSnapshot(s), {name: "compact", do: func(f *store.Folder) error { return f.Compact(keep) }, change: same}}
	case draw < 8:
		s := entry{c.Snapshot.Index + 1 + r.rand.Uint64N(uint64(len(c.Log))+3), c.Term + 1, r.size()}
		return []step{raiseTerm(s.Term), saveSnapshot(s), supersede(s)}
	case draw < 9:
		return []step{changeCluster(fmt.Sprint("cluster ", r.rand.Uint32()))}
	}
	return []step{r.appendFrom(c.last().Index+1, c.Term)}
}

func (r *run) size() int { return sizes[r.rand.IntN(len(sizes))] + r.rand.IntN(100) }

func same(c content) content { return c }

func raiseTerm(term uint64) step {
	return step{
		name:   "term",
		do:     func(f *store.Folder) error { return f.Stable().SetUint64(termKey, term) },
		change: func(c content) content { c.Term = term; return c },
	}
}

func castVote(v vote) step {
	return step{
		name: "vote",
		do: func(f *store.Folder) error {
			if err := f.Stable().SetUint64(voteTermKey, v.Term); err != nil {
				return err
			}
			return f.Stable().Set(candidateKey, []byte(v.Candidate))
		},
		change: func(c content) content { c.Vote = v; return c },
	}
}

func changeCluster(id string) step {
	return step{
		name: "identity",
		do: func(f *store.Folder) error {
			return f.UpdateIdentity(func(identity *store.Identity) { identity.Cluster = id })
		},
		change: func(c content) content { c.Identity.Cluster = id; return c },
	}
}

func (r *run) appendFrom(index, term uint64) step {
	var entries []entry
	var logs []*raft.Log
	for i := range 1 + r.rand.Uint64N(3) {
		e := entry{index + i, term, r.size()}
		entries, logs = append(entries, e), append(logs, &raft.Log{Index: e.Index, Term: term, Data: e.data()})
	}
	return step{
		name: "append",
		do:   func(f *store.Folder) error { return f.Logs().StoreLogs(logs) },
		change: func(c content) content {
			if c.last().Index == index-1 {
				c.Log = slices.Concat(c.Log, entries)
			}
			return c
		},
	}
}

func cutBack(from, to uint64) step {
	return step{
		name: "cut",
		do:   func(f *store.Folder) error { return f.Logs().DeleteRange(from, to) },
		change: func(c content) content {
			c.Log = slices.DeleteFunc(slices.Clone(c.Log), func(e entry) bool { return e.Index >= from })
			return c
		},
	}
}

func saveSnapshot(s entry) step {
	return step{
		name: "snapshot",
		do: func(f *store.Folder) error {
			_, addresses := raft.NewInmemTransport("")
			sink, err := f.Snapshots().Create(raft.SnapshotVersionMax, s.Index, s.Term, raft.Configuration{}, 1, addresses)
			if err != nil {
				return err
			}
			if _, err := sink.Write(s.data()); err != nil {
				return errors.Join(err, sink.Cancel())
			}
			return sink.Close()
		},
		change: func(c content) content { return c.withSnapshot(s) },
	}
}

// supersede makes the log agree with a snapshot that was received, as the transport does.
func supersede(s entry) step {
	return step{
		name: "supersede", change: same, crucial: true,
		do: func(f *store.Folder) error {
			last, err := f.Logs().LastIndex()
			if err == nil {
				err = f.Supersede()
			}
			if err == nil && last >= s.Index {
				err = f.Logs().DeleteRange(s.Index, last)
			}
			if err != nil {
				return err
			}
			return f.Logs().StoreLog(store.Anchor(f.Snapshot()))
		},
	}
}
