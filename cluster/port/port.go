package port

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/titan/titan/cluster/credentials"
)

// tlsRecord is the first byte of a TLS handshake.
const tlsRecord = 0x16

// Route serves one protocol.
type Route struct {
	// Workers lets a worker's certificate use it. The rest are for servers.
	Workers bool
	// Serve owns the connection, from its second byte.
	Serve func(net.Conn)
}

// Serve accepts connections until ctx ends. It then closes the listener and
// every connection, and returns once all routes have. Nil credentials mean
// plain TCP.
func Serve(ctx context.Context, listener net.Listener, c *credentials.Credentials, routes map[byte]Route, logger *slog.Logger) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	opening := newLobby()
	var complaints throttle
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Out of file descriptors, most likely, which passes.
			if complaints.allow() {
				logger.Warn("cannot accept on the cluster port", "error", err)
			}
			time.Sleep(50 * time.Millisecond)
			continue
		}
		leave := opening.enter(conn)
		tasks.Go(func() {
			conn := Bind(ctx, conn)
			opened, route, err := open(conn, c, routes)
			leave()
			if err == nil {
				route.Serve(opened)
				return
			}
			_ = conn.Close()
			if ctx.Err() == nil && !errors.Is(err, io.EOF) && complaints.allow() {
				logger.Warn("refused a connection to the cluster port", "from", conn.RemoteAddr().String(), "error", err)
			}
		})
	}
}

func open(conn net.Conn, c *credentials.Credentials, routes map[byte]Route) (net.Conn, Route, error) {
	role := credentials.RoleServer
	if c != nil {
		secure := tls.Server(conn, c.ListenTLS())
		if err := secure.Handshake(); err != nil {
			return nil, Route{}, err
		}
		conn, role = secure, credentials.PeerRole(secure.ConnectionState())
	}
	var kind [1]byte
	if _, err := io.ReadFull(conn, kind[:]); err != nil {
		return nil, Route{}, err
	}
	route, known := routes[kind[0]]
	switch {
	case !known && kind[0] == tlsRecord:
		return nil, route, errors.New("the peer has credentials and this server has none")
	case !known:
		return nil, route, fmt.Errorf("unknown protocol %q", kind[0])
	case role != credentials.RoleServer && (role != credentials.RoleWorker || !route.Workers):
		return nil, route, fmt.Errorf("protocol %q needs a server's credentials", kind[0])
	}
	return conn, route, nil
}

// Dial connects to a server's cluster port. The caller writes the first byte.
func Dial(ctx context.Context, address string, c *credentials.Credentials) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: openTimeout}
	if c == nil {
		return dialer.DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: c.DialTLS()}).DialContext(ctx, "tcp", address)
}

// Bind returns conn, arranged to be closed when ctx ends. Raft's transport
// never closes the connections that it is reading from.
func Bind(ctx context.Context, conn net.Conn) net.Conn {
	return &boundConn{Conn: conn, release: context.AfterFunc(ctx, func() { _ = conn.Close() })}
}

type boundConn struct {
	net.Conn
	release func() bool
}

func (c *boundConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// throttle keeps a peer that retries for ever from flooding the log.
type throttle struct {
	mu   sync.Mutex
	last time.Time
}

func (t *throttle) allow() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last) < 10*time.Second {
		return false
	}
	t.last = time.Now()
	return true
}
