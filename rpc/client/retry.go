package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/titan/titan/spec"
)

const (
	defaultRetryFor    = 6 * time.Second
	firstContactFor    = 2 * time.Second
	defaultWaitThrough = 10 * time.Minute
	// maxRetryFor is well inside the ten minutes for which the cluster
	// remembers a request id.
	maxRetryFor = 5 * time.Minute
	// tryLimit ends a try at a server that is alive and still does not answer.
	tryLimit = time.Minute
	// probeEvery is how long a try waits before it checks that its server lives.
	probeEvery  = 500 * time.Millisecond
	outageAfter = 2 * time.Second
)

var errUnresponsive = errors.New("does not answer")

// retry takes a request round the servers until one answers or time is up.
func (c *Client) retry(ctx context.Context, r request) error {
	write := r.method != http.MethodGet
	if write {
		r.id = rand.Text()
	}
	var (
		failures    = make([]error, len(c.servers))
		first       = int(c.preferred.Load())
		failedSince time.Time
		mayHaveRun  bool
		warned      bool
	)
	for tries := 0; ; tries++ {
		i, round := (first+tries)%len(c.servers), tries/len(c.servers)
		// A server that is only slow gets longer in each round.
		sent, err := c.try(ctx, i, r, time.Second<<min(round, 2))
		final, refused := errors.AsType[finalError](err)
		if err == nil || refused {
			c.reached.Store(true)
			if warned {
				c.options.OnOutage(nil)
			}
			return final.error
		}
		mayHaveRun = mayHaveRun || (write && sent)
		if ctx.Err() != nil {
			return withOutcome(ctx.Err(), mayHaveRun)
		}
		failures[i] = err
		c.preferred.CompareAndSwap(int32(i), int32((i+1)%len(c.servers))) //nolint:gosec // an index of a short list
		if r.upload.earnsRestart() || failedSince.IsZero() {
			failedSince = time.Now()
		}
		elapsed := time.Since(failedSince)
		if tries+1 >= len(c.servers) && elapsed >= c.retryLimit(r, failures) {
			return withOutcome(c.unreachable(failures), mayHaveRun)
		}
		if r.waitsThroughOutage && !warned && elapsed >= outageAfter && c.options.OnOutage != nil {
			warned = true
			c.options.OnOutage(c.unreachable(failures))
		}
		if (tries+1)%len(c.servers) == 0 {
			// The pause is a small share of the outage so far: it adds little to
			// an election, and a long outage is not hammered.
			if err := sleep(ctx, min(5*time.Millisecond+elapsed/25, time.Second)); err != nil {
				return withOutcome(err, mayHaveRun)
			}
		}
	}
}

// retryLimit is how long a call goes on, given each server's last failure.
func (c *Client) retryLimit(r request, failures []error) time.Duration {
	allWrong, alive := true, c.reached.Load()
	for _, err := range failures {
		_, wrong := errors.AsType[misdirectedError](err)
		allWrong = allWrong && wrong
		alive = alive || Code(err) == spec.CodeUnavailable || errors.Is(err, errUnresponsive)
	}
	switch {
	case r.waitsThroughOutage && c.reached.Load():
		return c.options.WaitThrough
	case allWrong:
		return 0
	case c.options.RetryFor > 0:
		return c.options.RetryFor
	case alive:
		return defaultRetryFor
	}
	return firstContactFor
}

// unreachable explains a call that no server could serve.
func (c *Client) unreachable(failures []error) error {
	var formats []string
	causes := []any{ErrUnreachable}
	for i, err := range failures {
		if Code(err) == spec.CodeUnavailable {
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		if err != nil {
			formats = append(formats, "%s: %w")
			causes = append(causes, c.servers[i], err)
		}
	}
	return fmt.Errorf("%w: "+strings.Join(formats, "; "), causes...)
}

func withOutcome(err error, mayHaveRun bool) error {
	if mayHaveRun {
		return fmt.Errorf("%w (%w)", err, ErrUnknownOutcome)
	}
	return err
}

// try sends a request to one server. It reports whether Titan may have got it.
func (c *Client) try(ctx context.Context, i int, r request, probeLimit time.Duration) (sent bool, err error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	alive := func() {}
	if !r.stream {
		limit := time.AfterFunc(r.hold+tryLimit, func() { abandon(errUnresponsive) })
		defer limit.Stop()
		alive = func() { limit.Reset(tryLimit) }
	}
	watch := time.AfterFunc(probeEvery, func() { c.watch(ctx, c.servers[i], probeLimit, abandon) })
	defer watch.Stop()

	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := c.build(traced, c.servers[i], r)
	if err != nil {
		return false, finalError{err}
	}
	if r.upload != nil {
		request.Body, request.ContentLength = r.upload.open(alive), r.upload.size
		request.GetBody = func() (io.ReadCloser, error) { return r.upload.open(alive), nil }
	}
	err = c.exchange(request, r.read)
	if _, wrong := errors.AsType[misdirectedError](err); wrong {
		return false, err
	}
	if err != nil && errors.Is(context.Cause(ctx), errUnresponsive) && !errors.As(err, &finalError{}) {
		err = errUnresponsive
	}
	return connected.Load(), err
}

func (c *Client) exchange(request *http.Request, read func(*http.Response) error) error {
	response, err := c.http.Do(request)
	if err != nil {
		if inURL, ok := errors.AsType[*url.Error](err); ok {
			err = inURL.Err
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
			return misdirectedError{err}
		}
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return readRefusal(response)
	}
	c.preferLeader(response.Header.Get("Titan-Leader"))
	if read != nil {
		return read(response)
	}
	_, _ = io.Copy(io.Discard, response.Body) // only so that the connection is used again
	return nil
}

// preferLeader saves later calls the forwarding, if the leader is a listed server.
func (c *Client) preferLeader(leader string) {
	for i, server := range c.servers {
		if server.Host == leader {
			c.preferred.Store(int32(i)) //nolint:gosec // an index of a short list
		}
	}
}

// watch abandons a try whose server stops answering /healthz. A time limit
// alone cannot tell a frozen server from a large submission or a long wait.
func (c *Client) watch(ctx context.Context, server *url.URL, limit time.Duration, abandon context.CancelCauseFunc) {
	for pause := probeEvery; !c.frozen(ctx, server, limit); pause = min(2*pause, 4*probeEvery) {
		if sleep(ctx, pause) != nil {
			return
		}
	}
	abandon(errUnresponsive)
}

// frozen counts only silence. A server that refuses the probe may be shutting
// down and still finish the request that it has.
func (c *Client) frozen(ctx context.Context, server *url.URL, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, server.String()+"/healthz", nil)
	if err != nil {
		return false
	}
	response, err := c.http.Do(probe)
	if err != nil {
		return errors.Is(ctx.Err(), context.DeadlineExceeded)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // only so that the connection is used again
	return false
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
