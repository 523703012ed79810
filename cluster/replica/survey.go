package replica

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
)

// survey looks at the folders of all servers, a shard at a time. A server that fails
// is left out from then on.
type survey struct {
	store   *Store
	servers configuration
	folders []described
}

// copies says which servers have a blob, with a bit for each.
type copies struct {
	size          int64
	good, damaged uint64
}

func (s *Store) survey(ctx context.Context) (*survey, error) {
	servers, err := s.configuration()
	if err != nil {
		return nil, err
	}
	return &survey{store: s, servers: servers, folders: s.describeAll(ctx, servers)}, nil
}

// answering yields the positions of the servers that have not failed.
func (v *survey) answering() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range v.servers {
			if v.folders[i].err == nil && !yield(i) {
				return
			}
		}
	}
}

// agrees reports whether all that answer had the same blobs in a shard.
func (v *survey) agrees(shard int) bool {
	seen := map[uint64]bool{}
	for i := range v.answering() {
		seen[v.folders[i].Digests[shard]] = true
	}
	return len(seen) <= 1
}

func (v *survey) shard(ctx context.Context, shard int, check bool) map[blob.Key]copies {
	listings := make([]listing, len(v.servers))
	var calls sync.WaitGroup
	for i := range v.answering() {
		calls.Go(func() { listings[i], v.folders[i].err = v.store.folderOf(v.servers[i]).list(ctx, shard, check) })
	}
	calls.Wait()
	all := map[blob.Key]copies{}
	for i := range v.answering() {
		for _, b := range listings[i].Blobs {
			c := all[b.Key()]
			all[b.Key()] = copies{size: b.Size, good: c.good | 1<<i, damaged: c.damaged}
		}
		for _, b := range listings[i].Damaged {
			c := all[b.Key()]
			c.damaged |= 1 << i
			all[b.Key()] = c
		}
	}
	return all
}

// including adds to what a shard holds the blobs that it should, with no copies.
func including(found map[blob.Key]copies, wanted []blob.Key) map[blob.Key]copies {
	for _, key := range wanted {
		if _, listed := found[key]; !listed {
			found[key] = copies{}
		}
	}
	return found
}

// checkMajority fails if an acknowledged blob may be on none of the servers that answer.
func (v *survey) checkMajority() error {
	var failed failures
	for i, server := range v.servers {
		if err := v.folders[i].err; err != nil && server.Voter {
			failed.add(server, err)
		}
	}
	if v.servers.voters()-len(failed) < v.servers.majority() {
		return fmt.Errorf("no majority of the servers answers: %s", failed)
	}
	return nil
}

// List implements blob.Store, with the blobs that any server has. It fails unless a
// majority answers, so it leaves out none that was acknowledged. That goes for one of
// which it finds only damaged copies too, since a server that is away may have a good one.
func (s *Store) List(ctx context.Context) iter.Seq2[blob.Info, error] {
	return func(yield func(blob.Info, error) bool) {
		v, err := s.survey(ctx)
		if err == nil {
			v.leaveOutUnaware(s.config.State().Storage().Serial)
		}
		for shard := 0; shard < disk.Shards && err == nil; shard++ {
			for key, c := range v.shard(ctx, shard, false) {
				if !yield(blob.Info{Key: key, Size: c.size}, nil) {
					return
				}
			}
			err = v.checkMajority()
		}
		if err != nil {
			yield(blob.Info{}, err)
		}
	}
}
