package replica

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/spec"
)

// Status asks every server about its folder. It reads no blob, and lists only the
// shards in which the servers differ.
func (s *Store) Status(ctx context.Context) (spec.StoreStatus, error) {
	v, err := s.survey(ctx)
	if err != nil {
		return spec.StoreStatus{}, err
	}
	state, missing := s.config.State(), make([]int64, len(v.servers))
	status := spec.StoreStatus{Copies: len(v.servers)}
	status.Files, status.Bytes = state.StoredTotals()
	// Copies that are damaged everywhere are in no digest.
	damage := slices.ContainsFunc(v.folders, func(d described) bool { return d.Damaged > 0 })
	for shard := range disk.Shards {
		if v.agrees(shard) && !damage {
			continue
		}
		for key, c := range v.shard(ctx, shard, false) {
			// A blob that nothing refers to yet may be on its way just now.
			if !s.keeps(key.Owner) || !state.RefersTo(key.Owner) {
				continue
			}
			status.Copies = min(status.Copies, bits.OnesCount64(c.good))
			for i := range v.answering() {
				if (c.good|c.damaged)&(1<<i) == 0 {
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
