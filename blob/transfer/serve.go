package transfer

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/titan/titan/blob"
)

const (
	workingInterval = time.Second
	// stuckAfter is how long a call may make no progress before its server falls
	// silent. A hung disk then sends the caller elsewhere.
	stuckAfter    = time.Minute
	maxErrorBytes = 2 << 10
)

// Call is a request that is being served.
type Call struct {
	Request
	// Reply is sent when the handler returns nil, or by Send.
	Reply Reply

	conn *Conn
	// unread counts the bytes that the caller was asked for and that were not read.
	unread int64

	mu         sync.Mutex
	replied    bool
	progressAt time.Time
	working    *time.Timer
}

// Serve answers the calls on a connection, and closes it once it fails or ctx ends.
func Serve(ctx context.Context, raw net.Conn, handle func(context.Context, *Call) error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	defer raw.Close()
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	for conn := (&Conn{raw: raw}); ; {
		c := &Call{conn: conn}
		if conn.receive(&c.Request, 2*idleTimeout) != nil {
			return
		}
		c.mu.Lock()
		c.progressAt, c.working = time.Now(), time.AfterFunc(workingInterval, func() { c.sayWorking(hangUp) })
		c.mu.Unlock()
		if !c.finish(handle(ctx, c)) {
			return
		}
	}
}

// sayWorking is also how a server notices that its caller has gone.
func (c *Call) sayWorking(hangUp func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.replied:
	case time.Since(c.progressAt) > stuckAfter || c.conn.send(&Reply{Working: true}) != nil:
		hangUp()
	default:
		c.working.Reset(workingInterval)
	}
}

// Progress notes that a long call is not stuck.
func (c *Call) Progress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progressAt = time.Now()
}

func (c *Call) send(reply Reply) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.replied = !reply.Continue; c.replied {
		c.working.Stop()
	}
	return c.conn.send(&reply)
}

// finish reports whether the connection can carry another call.
func (c *Call) finish(failure error) bool {
	if c.replied {
		return failure == nil
	}
	if failure != nil {
		c.Reply = Reply{Error: fmt.Sprintf("%.*s", maxErrorBytes, failure), Code: codeOf(failure)}
	}
	// The caller reads no answer until it has sent everything.
	var err error
	if c.unread > 0 {
		err = Copy(io.Discard, callBody{c}, c.unread)
	}
	return c.send(c.Reply) == nil && err == nil
}

// Receive asks the caller for the request's blob.
func (c *Call) Receive() (io.Reader, error) {
	if err := blob.CheckSize(c.Blob.Size); err != nil {
		return nil, err
	}
	c.unread = c.Blob.Size
	return callBody{c}, c.send(Reply{Continue: true})
}

type callBody struct{ *Call }

func (b callBody) Read(into []byte) (int, error) {
	if b.unread == 0 {
		return 0, io.EOF
	}
	n, err := body{b.conn.raw}.Read(into[:min(int64(len(into)), b.unread)])
	if b.unread -= int64(n); err != nil {
		_ = b.conn.raw.Close() // what is left of the blob must not pass for a request
	}
	b.Progress()
	return n, err
}

// Send replies with the size bytes that write writes.
func (c *Call) Send(size int64, write func(io.Writer) error) error {
	c.Reply.Size = size
	if err := c.send(c.Reply); err != nil {
		return err
	}
	return write(body{c.conn.raw})
}

// SendFile replies with the content of a file, and closes it.
func (c *Call) SendFile(file io.ReadCloser, size int64) error {
	defer file.Close()
	return c.Send(size, func(w io.Writer) error { return Copy(w, file, size) })
}
