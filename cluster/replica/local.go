package replica

import (
	"context"
	"errors"
	"io"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
)

// folder is one server's copies: this one's, or another's over the network.
type folder interface {
	// put returns the votersID that the server knew once it had synced the blob.
	put(ctx context.Context, b blob.Ref, crc uint32, fill func(io.Writer) error) (voters uint64, err error)
	get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error)
	delete(ctx context.Context, key blob.Key) error
	describe(ctx context.Context) (description, error)
	// list reads every blob of the shard first, if check is set.
	list(ctx context.Context, shard int, check bool) (listing, error)
}

func (s *Store) folderOf(server Server) folder {
	if server.ID == s.config.Self {
		return local{Store: s}
	}
	return remote{s, server.ID}
}

// description sums up a folder.
type description struct {
	Digests []uint64 `msgpack:"digests"`
	Blobs   int64    `msgpack:"blobs"`
	Bytes   int64    `msgpack:"bytes"`
	Damaged int64    `msgpack:"damaged"`
	Free    int64    `msgpack:"free"`
	Reserve int64    `msgpack:"reserve"`
	// Place is the serial of the last change of place that the server has applied.
	Place uint64 `msgpack:"place"`
}

// listing is a shard's content. Each Ref stands for one blob.
type listing struct {
	Blobs   []blob.Ref `msgpack:"blobs"`
	Damaged []blob.Ref `msgpack:"damaged"`
}

type local struct {
	*Store
	// progress, if set, is called for each blob of a list.
	progress func()
}

func (l local) put(ctx context.Context, b blob.Ref, _ uint32, fill func(io.Writer) error) (uint64, error) {
	voters, err := l.write(ctx, b.Key(), b.Size, fill)
	if err == nil {
		err = l.takesWrites()
	}
	return voters, err
}

func (l local) write(ctx context.Context, key blob.Key, size int64, fill func(io.Writer) error) (voters uint64, err error) {
	if l.config.Format() < firstFormat {
		return 0, errors.New("the cluster is in format 1, as far as this server knows")
	}
	switch err = l.disk.Write(ctx, key, size, fill); {
	case err == nil:
		l.metrics.written.Add(float64(size))
	case errors.Is(err, blob.ErrFull):
		signal(l.sweepSoon)
	}
	return votersID(l.config.Servers()), err
}

func (l local) get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	return l.disk.Get(ctx, key, buffer)
}

func (l local) delete(ctx context.Context, key blob.Key) error { return l.disk.Delete(ctx, key) }

func (l local) describe(ctx context.Context) (description, error) {
	summaries, err := l.disk.Summaries(ctx)
	if err != nil {
		return description{}, err
	}
	total := l.disk.Total()
	space, _ := l.disk.Space() // which only a person reads
	d := description{Blobs: total.Blobs, Bytes: total.Bytes, Damaged: total.Damaged, Free: space.Free, Reserve: space.Reserve}
	d.Place = l.config.State().Storage().Serial
	for _, summary := range summaries {
		d.Digests = append(d.Digests, summary.Digest)
	}
	return d, nil
}

func (l local) list(ctx context.Context, shard int, check bool) (listing, error) {
	if shard < 0 || shard >= disk.Shards {
		return listing{}, errors.New("there is no such shard")
	}
	found, err := l.disk.Scan(shard)
	if err != nil {
		return listing{}, err
	}
	var result listing
	for _, key := range found.Damaged {
		result.Damaged = append(result.Damaged, refOf(key, 0))
	}
	for _, info := range found.Blobs {
		if check {
			err = l.disk.Check(ctx, info.Key)
		}
		if l.progress != nil {
			l.progress()
		}
		switch {
		case err == nil:
			result.Blobs = append(result.Blobs, refOf(info.Key, info.Size))
		case errors.Is(err, blob.ErrNotFound):
			result.Damaged = append(result.Damaged, refOf(info.Key, 0))
		default:
			return listing{}, err
		}
	}
	return result, nil
}

func refOf(key blob.Key, size int64) blob.Ref {
	return blob.Ref{Owner: key.Owner, Hash: key.Hash, Size: size}
}
