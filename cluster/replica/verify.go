package replica

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/blob/transfer"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

// maxNamedLosses bounds the blobs that a spec.StoreCheck names.
const maxNamedLosses = 1000

// verification is one call of Verify.
type verification struct {
	*survey
	result spec.StoreCheck
	lost   []blob.Key
	// unrepaired counts, by server, the copies that could not be written, and refusals
	// has the last reason.
	unrepaired []int
	refusals   []error
}

// Verify has every server read all its blobs, repairs what is damaged or missing, and
// reports the blobs that the state refers to and no server has.
func (s *Store) Verify(ctx context.Context) (spec.StoreCheck, error) {
	if err := s.verifying.Acquire(ctx, 1); err != nil {
		return spec.StoreCheck{}, err
	}
	defer s.verifying.Release(1)
	all, err := s.survey(ctx)
	if err != nil {
		return spec.StoreCheck{}, err
	}
	v := verification{survey: all, unrepaired: make([]int, len(all.servers)), refusals: make([]error, len(all.servers))}
	// Before the folders are read, so that each of these blobs is in them by then.
	for shard, referred := range s.referred(ctx) {
		for key, c := range including(v.shard(ctx, shard, true), referred) {
			v.examine(ctx, key, c)
		}
		if err := ctx.Err(); err != nil {
			return spec.StoreCheck{}, err
		}
	}
	return v.report(), nil
}

// referred returns, by shard, the blobs of the files that the state refers to. It leaves
// out the chunks of an index that cannot be read, which is then reported itself.
func (s *Store) referred(ctx context.Context) [][]blob.Key {
	state, shards := s.config.State(), make([][]blob.Key, disk.Shards)
	for ref := range state.StoredFiles() {
		if !s.keeps(ref.Owner) {
			continue
		}
		chunks, _ := ref.Chunks(ctx, s)
		if ref.Size > blob.ChunkBytes {
			chunks = append(chunks, blob.Info{Key: ref.Key()})
		}
		for _, chunk := range chunks {
			shard := disk.ShardOf(chunk.Key)
			shards[shard] = append(shards[shard], chunk.Key)
		}
	}
	return shards
}

func (v *verification) examine(ctx context.Context, key blob.Key, c copies) {
	state := v.store.config.State()
	if !v.store.keeps(key.Owner) {
		return
	}
	good := int64(bits.OnesCount64(c.good))
	v.result.Copies += good
	v.result.Bytes += good * c.size
	var lacking []int
	for i := range v.answering() {
		// A blob that nothing refers to yet may be on its way just now.
		if c.good&(1<<i) == 0 && (c.damaged&(1<<i) != 0 || state.RefersTo(key.Owner)) {
			lacking = append(lacking, i)
		}
	}
	if good == 0 {
		v.lose(key)
	} else if len(lacking) > 0 {
		v.repair(ctx, refOf(key, c.size), bits.TrailingZeros64(c.good), lacking)
	}
}

func (v *verification) lose(key blob.Key) {
	if v.result.LostBlobs++; len(v.lost) < maxNamedLosses {
		v.lost = append(v.lost, key)
	}
}

func (v *verification) repair(ctx context.Context, b blob.Ref, from int, lacking []int) {
	s := v.store
	buffer, free, err := s.repairs.Take(ctx, b.Size)
	if err != nil {
		return // Verify reports that ctx has ended
	}
	defer free()
	data, unread := s.folderOf(v.servers[from]).get(ctx, b.Key(), buffer)
	if errors.Is(unread, blob.ErrNotFound) && !s.keeps(b.Owner) {
		return // it was collected meanwhile
	}
	for _, i := range lacking {
		if err = unread; err == nil {
			_, err = s.folderOf(v.servers[i]).put(ctx, b, crc32.Checksum(data, castagnoli), transfer.Bytes(data))
		}
		if err != nil {
			v.unrepaired[i], v.refusals[i] = v.unrepaired[i]+1, err
		} else {
			v.result.Repaired++
		}
	}
}

func (v *verification) report() spec.StoreCheck {
	result := v.result
	result.Lost, result.Problems = NameLosses(v.store.config.State(), v.lost), []string{}
	for i, server := range v.servers {
		if err := v.folders[i].err; err != nil {
			result.Problems = append(result.Problems, fmt.Sprintf("server %s was not checked, and may have good copies: %v", server.Name, err))
		}
		if v.unrepaired[i] > 0 {
			result.Problems = append(result.Problems, fmt.Sprintf("server %s still lacks %d of its copies: %v", server.Name, v.unrepaired[i], v.refusals[i]))
		}
	}
	slices.Sort(result.Problems)
	return result
}

// NameLosses says whose the first of some lost blobs are.
func NameLosses(state *fsm.State, lost []blob.Key) []spec.LostFiles {
	lost = slices.SortedFunc(slices.Values(lost[:min(len(lost), maxNamedLosses)]), blob.Key.Compare)
	owners := map[blob.Owner]bool{}
	for _, key := range lost {
		owners[key.Owner] = true
	}
	users, named := state.FileUsers(owners), []spec.LostFiles{}
	for i, key := range lost {
		if i == 0 || lost[i-1].Owner != key.Owner {
			named = append(named, spec.LostFiles{Users: append([]string{}, users[key.Owner]...)})
		}
		last := &named[len(named)-1]
		last.Blobs = append(last.Blobs, key.String())
	}
	return named
}
