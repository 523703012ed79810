package port

import (
	"context"
	"net"
)

// Queue is a net.Listener for the connections of one route.
type Queue struct {
	address net.Addr
	conns   chan net.Conn
	closed  <-chan struct{}
	close   context.CancelFunc
}

// NewQueue returns a queue that is closed, at the latest, when ctx ends.
func NewQueue(ctx context.Context, address net.Addr) *Queue {
	ctx, cancel := context.WithCancel(ctx)
	return &Queue{address: address, conns: make(chan net.Conn), closed: ctx.Done(), close: cancel}
}

// Put waits for conn to be accepted. It closes conn if the queue is closed.
func (q *Queue) Put(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed:
		_ = conn.Close()
	}
}

// Accept returns the next connection.
func (q *Queue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

// Close refuses further connections, and leaves the accepted ones open.
func (q *Queue) Close() error {
	q.close()
	return nil
}

// Addr returns the address given to NewQueue.
func (q *Queue) Addr() net.Addr { return q.address }
