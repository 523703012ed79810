package archiver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/fsm/record"
)

const (
	// combinedBytes is the size at which a blob of copied packs is full. To read one log
	// is to read all of it.
	combinedBytes = 1 << 20
	// readsAtOnce overlaps the round trips to a bucket.
	readsAtOnce = 16
)

// copyLogs copies the small packs that the runs refer to, end to end, into a few blobs,
// which it returns. It points the runs' records at those, and drops the ones whose pack is
// lost: a reader then finds that a part of the log is missing, as it did before.
func copyLogs(ctx context.Context, store blob.GetPutter, newOwner func() blob.Owner, runs []*record.ArchivedRun) ([]blob.Ref, error) {
	users := map[blob.Ref][]*record.Log{}
	for _, a := range runs {
		for i := range a.Logs {
			if l := &a.Logs[i]; l.InSmallPack() {
				users[l.Pack] = append(users[l.Pack], l)
			}
		}
	}
	out := combiner{store: store, newOwner: newOwner}
	for packs := range slices.Chunk(slices.SortedFunc(maps.Keys(users), blob.Ref.Compare), readsAtOnce) {
		contents, err := readAll(ctx, store, packs)
		if err != nil {
			return nil, err
		}
		for i, pack := range packs {
			if err := out.add(ctx, contents[i], users[pack]); err != nil {
				return nil, err
			}
		}
	}
	if err := out.flush(ctx); err != nil {
		return nil, err
	}
	for _, a := range runs {
		a.Logs = slices.DeleteFunc(a.Logs, func(l record.Log) bool { return l.Pack.IsZero() })
	}
	return out.stored, nil
}

// readAll gives nil for a blob that is lost.
func readAll(ctx context.Context, store blob.Getter, packs []blob.Ref) ([][]byte, error) {
	contents := make([][]byte, len(packs))
	reads, ctx := errgroup.WithContext(ctx)
	for i, pack := range packs {
		reads.Go(func() error {
			data, err := store.Get(ctx, pack.Key(), nil)
			if err == nil && int64(len(data)) == pack.Size {
				contents[i] = data
			}
			if errors.Is(err, blob.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return contents, reads.Wait()
}

// combiner fills one blob after another.
type combiner struct {
	store    blob.Putter
	newOwner func() blob.Owner
	data     []byte
	// waiting holds the records that are to name data, once it has a hash.
	waiting []*record.Log
	stored  []blob.Ref
}

// add copies, once each, the sections of a blob that some records name.
func (c *combiner) add(ctx context.Context, source []byte, logs []*record.Log) error {
	users := map[record.Section][]*record.Log{}
	for _, l := range logs {
		if l.Pack = (blob.Ref{}); source != nil {
			from := *cmp.Or(l.Section, &record.Section{Length: int64(len(source))})
			users[from] = append(users[from], l)
		}
	}
	for _, from := range slices.SortedFunc(maps.Keys(users), func(a, b record.Section) int { return cmp.Compare(a.Offset, b.Offset) }) {
		pack := withoutOthers(source[from.Offset:][:from.Length], users[from])
		to := &record.Section{Offset: int64(len(c.data)), Length: int64(len(pack))}
		for _, l := range users[from] {
			l.Section, c.waiting = to, append(c.waiting, l)
		}
		if c.data = append(c.data, pack...); len(c.data) >= combinedBytes {
			if err := c.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// withoutOthers takes the logs of other runs out of a pack, so that those go when their
// runs do. Bytes that are no pack stay as they are, for a reader to find damaged.
func withoutOthers(pack []byte, logs []*record.Log) []byte {
	own := map[uint64]bool{}
	for _, l := range logs {
		for span := range l.Spans() {
			own[span.Fence] = true
		}
	}
	if kept, err := logpack.Keep(pack, func(fence uint64) bool { return own[fence] }); err == nil {
		return kept
	}
	return pack
}

func (c *combiner) flush(ctx context.Context) error {
	if len(c.data) == 0 {
		return nil
	}
	ref := blob.Ref{Owner: c.newOwner(), Hash: blob.Sum(c.data), Size: int64(len(c.data))}
	if err := c.store.Put(ctx, ref.Key(), c.data); err != nil {
		return err
	}
	for _, l := range c.waiting {
		l.Pack = ref
	}
	c.data, c.waiting, c.stored = c.data[:0], nil, append(c.stored, ref)
	return nil
}
