package replica

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

// Status asks every server about its folder. It reads no blob, and lists only the
// shards in which the servers differ, or in which this one lacks a file.
func (s *Store) Status(ctx context.Context) (spec.StoreStatus, error) {
	// The state comes first, so that what it refers to is in the folders when they are read.
	state := s.config.State()
	v, err := s.survey(ctx)
	if err != nil {
		return spec.StoreStatus{}, err
	}
	absent, missing := s.absent(state), make([]int64, len(v.servers))
	status := spec.StoreStatus{Copies: len(v.servers)}
	status.Files, status.Bytes = state.StoredTotals()
	// Copies that are damaged everywhere are in no digest.
	damage := slices.ContainsFunc(v.folders, func(d described) bool { return d.Damaged > 0 })
	for shard := range disk.Shards {
		if v.agrees(shard) && !damage && len(absent[shard]) == 0 {
			continue
		}
		for key, c := range including(v.shard(ctx, shard, false), absent[shard]) {
			// A blob that nothing refers to yet may be on its way just now.
			if !s.keeps(key.Owner) || !state.RefersTo(key.Owner) {
				continue
			}
			status.Copies = min(status.Copies, bits.OnesCount64(c.good))
			for i := range v.answering() {
				if held := c.good | c.damaged; held != 0 && held&(1<<i) == 0 {
					missing[i]++
				}
			}
		}
	}
	for i, d := range v.folders {
		server := spec.StoreServer{Blobs: d.Blobs, Bytes: d.Bytes, Missing: missing[i], Damaged: d.Damaged, FreeBytes: d.Free, ReserveBytes: d.Reserve}
		if d.err != nil {
			server = spec.StoreServer{Error: d.err.Error()}
		}
		server.Name = v.servers[i].Name
		status.Servers = append(status.Servers, server)
	}
	status.Copies = min(status.Copies, len(slices.Collect(v.answering())))
	slices.SortFunc(status.Servers, func(a, b spec.StoreServer) int { return cmp.Compare(a.Name, b.Name) })
	return status, ctx.Err()
}

// absent returns, by shard, the files that belong on the disks and are not on this one.
// If no server has them, no digest differs.
func (s *Store) absent(state *fsm.State) [][]blob.Key {
	shards := make([][]blob.Key, disk.Shards)
	if storage := state.Storage(); !storage.Place.IsDisks() || len(storage.Sources) > 0 {
		return shards
	}
	for ref := range state.StoredFiles() {
		if key := ref.Key(); !s.disk.Has(key) {
			shards[disk.ShardOf(key)] = append(shards[disk.ShardOf(key)], key)
		}
	}
	return shards
}
