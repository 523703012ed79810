package replica

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/blob/transfer"
)

// What a server asks of another's folder, beside transfer.OpPut and transfer.OpGet.
const (
	opDelete   = "delete"
	opDescribe = "describe"
	opList     = "list"
)

// maxListingBytes allows for hundreds of millions of blobs in a folder.
const maxListingBytes = 256 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type remote struct {
	*Store
	id string
}

// put is called with one of the server's places already taken.
func (r remote) put(ctx context.Context, b blob.Ref, crc uint32, fill func(io.Writer) error) (voters uint64, err error) {
	request := transfer.Request{Op: transfer.OpPut, Blob: b, CRC: crc}
	err = r.pool.Do(ctx, r.id, func(conn *transfer.Conn) error {
		reply, err := conn.Upload(request, fill)
		voters = reply.Voters
		return err
	})
	return voters, err
}

// call has read take what follows the reply.
func (r remote) call(ctx context.Context, request transfer.Request, read func(*transfer.Conn, transfer.Reply) error) error {
	calls := r.callsTo(r.id)
	if err := calls.Acquire(ctx, 1); err != nil {
		return err
	}
	defer calls.Release(1)
	return r.pool.Do(ctx, r.id, func(conn *transfer.Conn) error {
		reply, err := conn.Call(request)
		if err != nil || read == nil {
			return err
		}
		return read(conn, reply)
	})
}

func (r remote) get(ctx context.Context, key blob.Key, buffer []byte) (data []byte, err error) {
	request := transfer.About(transfer.OpGet, key, 0)
	read := func(conn *transfer.Conn, reply transfer.Reply) (err error) {
		data, err = conn.ReadBlob(reply, key, buffer)
		return err
	}
	if err = r.call(ctx, request, read); errors.Is(err, transfer.ErrMismatch) || errors.Is(err, io.ErrUnexpectedEOF) {
		request.Check = true
		err = r.call(ctx, request, read)
	}
	return data, err
}

func (r remote) delete(ctx context.Context, key blob.Key) error {
	return r.call(ctx, transfer.About(opDelete, key, 0), nil)
}

func (r remote) describe(ctx context.Context) (d description, err error) {
	if err = r.ask(ctx, transfer.Request{Op: opDescribe}, &d); err == nil && len(d.Digests) != disk.Shards {
		err = fmt.Errorf("it has %d shards, not %d", len(d.Digests), disk.Shards)
	}
	return d, err
}

func (r remote) list(ctx context.Context, shard int, check bool) (l listing, err error) {
	err = r.ask(ctx, transfer.Request{Op: opList, Shard: shard, Check: check}, &l)
	return l, err
}

func (r remote) ask(ctx context.Context, request transfer.Request, answer any) error {
	return r.call(ctx, request, func(conn *transfer.Conn, reply transfer.Reply) error {
		data, err := conn.ReadBody(reply, maxListingBytes, nil)
		if err != nil {
			return err
		}
		return msgpack.Unmarshal(data, answer)
	})
}

// Serve answers another server's Store. It never calls a third, and holds no blob
// whole, so servers cannot come to wait for each other's memory.
func (s *Store) Serve(conn net.Conn) { transfer.Serve(s.ctx, conn, s.answer) }

func (s *Store) answer(ctx context.Context, c *transfer.Call) (err error) {
	own, key := local{Store: s, progress: c.Progress}, c.Blob.Key()
	var answer any
	switch c.Op {
	case transfer.OpPut:
		c.Reply.Voters, err = own.put(ctx, c.Blob, c.CRC, func(file io.Writer) error { return receive(c, file) })
		if c.Blob.Size > transfer.PieceBytes {
			// Readers go to the server that the writer went to. Here the next blob can have these pages.
			s.disk.Uncache(key)
		}
		return err
	case transfer.OpGet:
		if c.Check {
			if err := s.disk.Check(ctx, key); err != nil {
				return err
			}
		}
		file, size, err := s.disk.OpenUnchecked(key)
		if err != nil {
			return err
		}
		return c.SendFile(file, size)
	case opDelete:
		return own.delete(ctx, key)
	case opDescribe:
		answer, err = own.describe(ctx)
	case opList:
		answer, err = own.list(ctx, c.Shard, c.Check)
	default:
		err = fmt.Errorf("this release does not know the request %q", c.Op)
	}
	if err != nil {
		return err
	}
	data, err := msgpack.Marshal(answer)
	if err != nil {
		return err
	}
	return c.Send(int64(len(data)), transfer.Bytes(data))
}

func receive(c *transfer.Call, file io.Writer) error {
	body, err := c.Receive()
	if err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	if err = transfer.Copy(io.MultiWriter(sum, file), body, c.Blob.Size); err == nil && sum.Sum32() != c.CRC {
		err = transfer.ErrMismatch
	}
	return err
}
