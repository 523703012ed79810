package transfer

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// idleTimeout is how long a caller keeps a connection that it does not use. A server
	// waits for twice as long.
	idleTimeout = 30 * time.Second
	dialTimeout = 3 * time.Second
)

// Pool reuses connections. Its users bound how many they have at once.
type Pool struct {
	// Dial returns a connection to a server that is ready for its first request.
	Dial func(ctx context.Context, server string) (net.Conn, error)

	mu     sync.Mutex
	idle   []*idleConn
	closed bool
}

type idleConn struct {
	*Conn
	server string
	expiry *time.Timer
}

// Do lends use a connection, which is closed if ctx ends first. It calls use again if
// the connection was an old one that the server has since closed.
func (p *Pool) Do(ctx context.Context, server string, use func(*Conn) error) error {
	for {
		conn := p.take(func(c *idleConn) bool { return c.server == server })
		reused := conn != nil
		if !reused {
			dialing, cancel := context.WithTimeout(ctx, dialTimeout)
			raw, err := p.Dial(dialing, server)
			if cancel(); err != nil {
				return err
			}
			conn = &Conn{raw: raw}
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.raw.Close() })
		conn.heard = false
		err := use(conn)
		_, answered := errors.AsType[remoteError](err)
		sound := err == nil || answered || errors.Is(err, ErrMismatch)
		if stop() && sound {
			p.keep(server, conn)
			return err
		}
		_ = conn.raw.Close()
		switch {
		case !sound && ctx.Err() != nil:
			return context.Cause(ctx)
		case conn.heard || !reused || errors.Is(err, os.ErrDeadlineExceeded):
			return err
		}
	}
}

// take prefers the connection that was used last, so that the others expire.
func (p *Pool) take(wanted func(*idleConn) bool) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.idle) {
		if wanted(c) {
			c.expiry.Stop()
			p.idle = slices.Delete(p.idle, i, i+1)
			return c.Conn
		}
	}
	return nil
}

func (p *Pool) keep(server string, conn *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		_ = conn.raw.Close()
		return
	}
	kept := &idleConn{Conn: conn, server: server}
	kept.expiry = time.AfterFunc(idleTimeout, func() {
		if p.take(func(c *idleConn) bool { return c == kept }) != nil {
			_ = conn.raw.Close()
		}
	})
	p.idle = append(p.idle, kept)
}

// Close closes the idle connections, and each of the others when its use ends.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.expiry.Stop()
		_ = c.raw.Close()
	}
	p.idle, p.closed = nil, true
}
