package transfer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/blob"
)

const (
	// PieceBytes is how much of a blob moves at a time.
	PieceBytes = 256 << 10
	// pieceTimeout sets the least speed of a peer, which holds memory meanwhile.
	pieceTimeout = 15 * time.Second
	// silence is how long a server may say nothing while it is waited for.
	silence       = 5 * time.Second
	maxFrameBytes = 16 << 10
)

// ErrMismatch says that the bytes that came are not the blob.
var ErrMismatch = errors.New("the bytes that arrived do not match their hash")

// Conn is one end of a connection.
type Conn struct {
	raw net.Conn
	// heard is set by each message that arrives.
	heard bool
}

func (c *Conn) send(message any) error {
	data, err := msgpack.Marshal(message)
	if err == nil {
		_, err = body{c.raw}.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	return err
}

func (c *Conn) receive(message any, timeout time.Duration) error {
	var length [4]byte
	_ = c.raw.SetReadDeadline(time.Now().Add(timeout)) // it fails only if the read does
	if _, err := io.ReadFull(c.raw, length[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxFrameBytes {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxFrameBytes)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(c.raw, data); err != nil {
		return err
	}
	c.heard = true
	return msgpack.Unmarshal(data, message)
}

// Call sends a request and returns its reply.
func (c *Conn) Call(request Request) (Reply, error) {
	if err := c.send(&request); err != nil {
		return Reply{}, err
	}
	return c.await()
}

func (c *Conn) await() (Reply, error) {
	for {
		var reply Reply
		switch err := c.receive(&reply, silence); {
		case err != nil:
			return Reply{}, err
		case reply.Error != "":
			return Reply{}, remoteError{reply.Error, reply.Code}
		case !reply.Working:
			return reply, nil
		}
	}
}

// Upload makes a call, and has write send its blob if the server asks for that.
func (c *Conn) Upload(request Request, write func(io.Writer) error) (Reply, error) {
	reply, err := c.Call(request)
	if err != nil || !reply.Continue {
		return reply, err
	}
	if err := write(body{c.raw}); err != nil {
		return Reply{}, err
	}
	return c.await()
}

// ReadBody reads the bytes that follow a reply, into buffer if that has room.
func (c *Conn) ReadBody(reply Reply, limit int64, buffer []byte) ([]byte, error) {
	if reply.Size < 0 || reply.Size > limit {
		return nil, fmt.Errorf("an answer of %d bytes is over the limit of %d", reply.Size, limit)
	}
	data := slices.Grow(buffer[:0], int(reply.Size))[:reply.Size]
	_, err := io.ReadFull(body{c.raw}, data)
	return data, err
}

// ReadBlob is ReadBody for a blob, which it checks.
func (c *Conn) ReadBlob(reply Reply, key blob.Key, buffer []byte) ([]byte, error) {
	data, err := c.ReadBody(reply, blob.ChunkBytes, buffer)
	if err != nil {
		return nil, err
	}
	if blob.Sum(data) != key.Hash {
		return nil, ErrMismatch
	}
	return data, nil
}

// body gives each piece a deadline of its own. A read fills its piece, so it must not
// ask for more than is to come.
type body struct{ raw net.Conn }

func (b body) Read(into []byte) (int, error) {
	_ = b.raw.SetReadDeadline(time.Now().Add(pieceTimeout))
	n, err := io.ReadFull(b.raw, into[:min(len(into), PieceBytes)])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (b body) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, PieceBytes) {
		_ = b.raw.SetWriteDeadline(time.Now().Add(pieceTimeout))
		n, err := b.raw.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

var pieces = sync.Pool{New: func() any { return new([PieceBytes]byte) }}

// Copy moves exactly size bytes, and holds one piece of them at a time.
func Copy(to io.Writer, from io.Reader, size int64) error {
	piece := pieces.Get().(*[PieceBytes]byte)
	defer pieces.Put(piece)
	for ; size > 0; size -= PieceBytes {
		part := piece[:min(size, PieceBytes)]
		if _, err := io.ReadFull(from, part); err != nil {
			return err
		}
		if _, err := to.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// Bytes returns what writes data, for Upload and Call.Send.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}
