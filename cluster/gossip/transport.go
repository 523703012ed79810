package gossip

import (
	"context"
	"log"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"
)

// transport is memberlist's own, with outgoing connections that end with the
// mesh. Otherwise Close would wait out a dial to a machine that is switched off.
type transport struct {
	*memberlist.NetTransport
	done context.Context
}

func listen(done context.Context, bind string, port int, logger *log.Logger) (*transport, error) {
	config := &memberlist.NetTransportConfig{BindAddrs: []string{bind}, BindPort: port, Logger: logger}
	inner, err := memberlist.NewNetTransport(config)
	// A port that is free for TCP may be taken for UDP.
	for tries := 0; err != nil && port == 0 && tries < 10; tries++ {
		inner, err = memberlist.NewNetTransport(config)
	}
	if err != nil {
		return nil, err
	}
	return &transport{NetTransport: inner, done: done}, nil
}

// DialAddressTimeout opens a stream to a member.
func (t *transport) DialAddressTimeout(address memberlist.Address, timeout time.Duration) (net.Conn, error) {
	dialer := net.Dialer{Timeout: timeout}
	conn, err := dialer.DialContext(t.done, "tcp", address.Addr)
	if err != nil {
		return nil, err
	}
	return &stream{Conn: conn, release: context.AfterFunc(t.done, func() { _ = conn.Close() })}, nil
}

type stream struct {
	net.Conn
	release func() bool
}

func (s *stream) Close() error {
	s.release()
	return s.Conn.Close()
}

// debugWriter passes memberlist's log on at debug level. It calls every missed
// probe an error, and what an operator can act on is logged by the joiner.
type debugWriter struct{ logger *slog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.logger.Debug(strings.TrimSpace(string(line)))
	return len(line), nil
}
