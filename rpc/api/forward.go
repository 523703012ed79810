package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/titan/titan/cluster"
	"github.com/titan/titan/spec"
)

const (
	// electionGrace is how long a request waits for there to be a leader.
	electionGrace = 2 * time.Second
	// inaugurationGrace covers the moment in which followers know of a new leader
	// that has yet to apply the log.
	inaugurationGrace = 500 * time.Millisecond
	// handoverGrace lets a leader that steps down finish the answers that it owes.
	handoverGrace = 25 * time.Millisecond
	redialDelay   = 100 * time.Millisecond
	maxHandshakes = 2
)

var errLeaderChanged = unavailable("the leader changed or lost its majority during the request, so the outcome of a write is unknown: send it again with the same %s", headerRequestID)

type forwardedKey struct{}

// unsentError says that no connection was made, so the request can still go to
// another leader. If an earlier connection carried it, net/http had judged it
// safe to repeat.
type unsentError struct{ error }

func newLeaderTransport(node *cluster.Node) *http.Transport {
	// Every waiting request turns to a new leader at the same moment, when it can
	// least afford a burst of handshakes. They take turns, for each address apart
	// so that a frozen leader does not hold up the way to its successor.
	var turns sync.Map
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, electionGrace)
			defer cancel()
			stored, _ := turns.LoadOrStore(address, make(chan struct{}, maxHandshakes))
			turn := stored.(chan struct{})
			select {
			case turn <- struct{}{}:
				defer func() { <-turn }()
			case <-ctx.Done():
				return nil, unsentError{ctx.Err()}
			}
			conn, err := node.Dial(ctx, address, cluster.ForwardByte)
			if err != nil {
				return nil, unsentError{err}
			}
			return conn, nil
		},
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true,
	}
}

// withDiskError names this server's disk in a refusal that it may have caused.
func (c *call) withDiskError(err error) error {
	refusal, ok := errors.AsType[*spec.Error](err)
	if !ok || refusal.Code != spec.CodeUnavailable {
		return err
	}
	if fault := c.api.node.LogFault(); fault != "" && !strings.Contains(refusal.Message, fault) {
		return unavailable("this server cannot write to its disk (%s): %s", fault, refusal.Message)
	}
	return err
}

// locate finds the server that is to answer. If that is another, it forwards
// the call and reports that it is answered.
func (c *call) locate() (answered bool, err error) {
	place := c.route.place
	if place == onReceiver || c.stale && c.r.Method == http.MethodGet && place != onLeaderOnly {
		return false, nil
	}
	forwarded := c.r.Context().Value(forwardedKey{}) != nil
	start := time.Now()
	for {
		address, self, changed := c.api.node.Leader()
		switch {
		case self:
			c.leadership = changed
			return false, nil
		case forwarded && place != onLeaderIfAny && time.Since(start) > inaugurationGrace:
			return false, unavailable("the leader has changed, and nothing was done: try again")
		case address != "" && !forwarded:
			err := c.forward(address, changed)
			if err == nil {
				return true, nil
			}
			if _, unsent := errors.AsType[unsentError](err); !unsent && place != onLeaderIfAny {
				return false, err
			}
		}
		if place == onLeaderIfAny {
			return false, nil
		}
		if time.Since(start) > electionGrace {
			return false, unavailable("%s, so there is no leader, and only stale reads work", c.api.node.WhyNoLeader())
		}
		select {
		case <-changed:
		case <-time.After(redialDelay):
		case <-c.r.Context().Done():
			return false, c.r.Context().Err()
		}
	}
}

// forward passes the call to the leader and copies its answer. If it returns an
// error it has written nothing.
func (c *call) forward(address string, changed <-chan struct{}) (err error) {
	ctx, cancel := context.WithCancelCause(c.r.Context())
	defer cancel(nil)
	grace := handoverGrace
	if c.route.movesLeader {
		grace = quorumTimeout
	}
	closing := c.api.closing.Done()
	if !c.query.Has("wait") {
		closing = nil
	}
	go func() {
		select {
		case <-changed:
			// A leader that is frozen or cut off closes no connection.
			time.AfterFunc(grace, func() { cancel(errLeaderChanged) })
		case <-closing:
			cancel(context.Cause(c.api.closing))
		case <-ctx.Done():
		}
	}()
	proxy := httputil.ReverseProxy{
		Transport:  c.api.transport,
		BufferPool: copyBuffers{},
		ErrorLog:   slog.NewLogLogger(c.api.config.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", address
			// This server has told the caller to go on by reading the body.
			r.Out.Header.Del("Expect")
		},
		ModifyResponse: func(r *http.Response) error {
			// A client that knows this address can save itself the hop.
			if leader, err := netip.ParseAddrPort(address); err == nil {
				r.Header.Set("Titan-Leader", netip.AddrPortFrom(leader.Addr(), leader.Port()-1).String())
			}
			return c.amendOlderAnswer(r)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, failure error) { err = failure },
	}
	request := c.r.WithContext(ctx)
	// The proxy closes the body, which a second try needs.
	request.Body = io.NopCloser(c.r.Body)
	proxy.ServeHTTP(c.w, request)

	if _, unsent := errors.AsType[unsentError](err); err == nil || unsent {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errLeaderChanged
}

// copyBuffers spares the proxy an allocation of 32 KiB for each request.
type copyBuffers struct{}

type copyBuffer = [32 << 10]byte

var copyBufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

func (copyBuffers) Get() []byte    { return copyBufferPool.Get().(*copyBuffer)[:] }
func (copyBuffers) Put(buf []byte) { copyBufferPool.Put((*copyBuffer)(buf)) }
