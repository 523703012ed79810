package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// MaxMessageBytes bounds one encoded message. It leaves room for an assignment
// with 32 MiB of input files; a sender splits what would be larger.
const MaxMessageBytes = 64 << 20

// ErrTooLarge is the error for a message over MaxMessageBytes. After Send has
// returned it, nothing was written and the connection is still good.
var ErrTooLarge = errors.New("message is larger than 64 MiB")

const (
	headerBytes = 4
	// pieceBytes is how much must get through within Silence. Without pieces, a
	// large message on a slow link would look like a dead peer.
	pieceBytes = 512 << 10
	// keptBytes is the largest buffer that is kept for the next message.
	keptBytes = 64 << 10
)

// Conn carries messages, each a 4-byte big-endian length and that many bytes of
// msgpack. Send and Close may be called from any goroutine, Receive from one at
// a time. Both fail once the peer has made no progress for Silence.
type Conn struct {
	conn net.Conn

	sending sync.Mutex
	out     bytes.Buffer
	encoder *msgpack.Encoder

	reader  *bufio.Reader
	in      []byte
	body    bytes.Reader
	decoder *msgpack.Decoder
}

// NewConn takes over conn, whose SessionByte has been written or read.
func NewConn(conn net.Conn) *Conn {
	c := &Conn{conn: conn, reader: bufio.NewReaderSize(deadlineReader{conn}, 16<<10)}
	c.encoder = msgpack.NewEncoder(&c.out)
	c.encoder.UseCompactInts(true)
	c.decoder = msgpack.NewDecoder(&c.body)
	return c
}

// Send writes one message, in one write unless it is very large.
func (c *Conn) Send(message any) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	defer func() {
		if c.out.Cap() > keptBytes {
			c.out = bytes.Buffer{}
		}
	}()

	c.out.Reset()
	var header [headerBytes]byte
	c.out.Write(header[:])
	if err := c.encoder.Encode(message); err != nil {
		return fmt.Errorf("encode message: %w", err)
	}
	frame := c.out.Bytes()
	size := len(frame) - headerBytes
	if size > MaxMessageBytes {
		return ErrTooLarge
	}
	binary.BigEndian.PutUint32(frame, uint32(size))
	for piece := range slices.Chunk(frame, pieceBytes) {
		if err := c.conn.SetWriteDeadline(time.Now().Add(Silence)); err != nil {
			return err
		}
		if _, err := c.conn.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// Receive reads the next message into the pointer message, which it clears
// first. The message shares no memory with the connection or an earlier one.
func (c *Conn) Receive(message any) error {
	if err := c.readFrame(); err != nil {
		return err
	}
	defer func() {
		if cap(c.in) > keptBytes {
			c.in = nil
			c.body.Reset(nil)
			c.decoder = msgpack.NewDecoder(&c.body)
		}
	}()

	c.body.Reset(c.in)
	if err := checkValue(c.decoder, 0); err != nil {
		return fmt.Errorf("check message: %w", err)
	}
	if c.body.Len() > 0 {
		return fmt.Errorf("check message: %d bytes follow its end", c.body.Len())
	}
	c.body.Reset(c.in)
	reflect.ValueOf(message).Elem().SetZero()
	if err := c.decoder.Decode(message); err != nil {
		return fmt.Errorf("decode message: %w", err)
	}
	return nil
}

// readFrame fills c.in, which grows as bytes arrive and not as they are promised.
func (c *Conn) readFrame() error {
	var header [headerBytes]byte
	if _, err := io.ReadFull(c.reader, header[:]); err != nil {
		return err
	}
	declared := binary.BigEndian.Uint32(header[:])
	if declared > MaxMessageBytes {
		return ErrTooLarge
	}
	c.in = c.in[:0]
	for size := int(declared); len(c.in) < size; {
		have := len(c.in)
		more := min(size-have, max(have, keptBytes))
		c.in = slices.Grow(c.in, more)[:have+more]
		if _, err := io.ReadFull(c.reader, c.in[have:]); err != nil {
			return fmt.Errorf("read message: %w", err)
		}
	}
	return nil
}

// Close hangs up, and makes a Send or Receive in progress return.
func (c *Conn) Close() error { return c.conn.Close() }

// deadlineReader gives each read from the network Silence to return.
type deadlineReader struct{ conn net.Conn }

func (r deadlineReader) Read(p []byte) (int, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(Silence)); err != nil {
		return 0, err
	}
	return r.conn.Read(p)
}
