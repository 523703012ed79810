package transfer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/titan/titan/blob"
)

const (
	// callsAtOnce bounds a worker's connections.
	callsAtOnce = 16
	minPause    = 20 * time.Millisecond
	maxPause    = time.Second
	// A wait is told of once it has lasted tellAfter, and then every tellEvery.
	tellAfter = time.Second
	tellEvery = 10 * time.Second
)

// Config describes a Client.
type Config struct {
	// Worker is the worker's name.
	Worker string
	// Servers returns the cluster addresses that are known now, and that of the leader
	// or "". The leader is asked first, since it need not wait to hear of an attempt.
	Servers func() (addresses []string, leader string)
	// Dial connects to a cluster address.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Waiting is to uploads what ForAttempt's waiting is to an attempt.
	Waiting func(reason error)
}

// Client is a worker's way to the stored files. While the store is unavailable, its
// calls go on trying until their context ends. blob.ErrFull, blob.ErrNotFound and
// blob.ErrRefused are final.
type Client struct {
	config Config
	pool   Pool
	calls  *semaphore.Weighted
}

// NewClient connects to nothing yet.
func NewClient(config Config) *Client {
	c := &Client{config: config, calls: semaphore.NewWeighted(callsAtOnce)}
	c.pool.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := config.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		if _, err := (body{conn}).Write([]byte{WorkerByte}); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return conn, nil
	}
	return c
}

// Close closes the client's connections.
func (c *Client) Close() { c.pool.Close() }

// ForAttempt returns what stores blobs of blob.AttemptOwner(fence), and reads those of
// the files that the attempt was handed. It counts the bytes, so an attempt uses one.
//
// waiting, if not nil, is told now and then why calls wait, and nil when they go on.
func (c *Client) ForAttempt(fence uint64, waiting func(reason error)) blob.GetPutter {
	return &access{client: c, fence: fence, waiting: waiting}
}

// BeginUpload returns a new owner, and what stores its blobs for as long as it is open.
func (c *Client) BeginUpload(ctx context.Context) (blob.Owner, blob.Putter, error) {
	a := &access{client: c, waiting: c.config.Waiting}
	var reply Reply
	err := a.retry(ctx, Request{Op: OpBegin}, func(conn *Conn, request Request) (err error) {
		reply, err = conn.Call(request)
		return err
	})
	if err != nil {
		return blob.Owner{}, nil, err
	}
	a.ticket = reply.Ticket
	return reply.Owner, a, nil
}

// access is a Client in the name of one attempt or upload.
type access struct {
	client  *Client
	fence   uint64
	ticket  string
	stored  atomic.Int64
	waiting func(error)

	mu sync.Mutex
	// toldAt is zero unless waiting was last told of a reason.
	toldAt time.Time
	// bucketWaits counts the calls that wait for a bucket, though the servers answer.
	bucketWaits int
}

func (a *access) Put(ctx context.Context, key blob.Key, data []byte) error {
	request := About(OpPut, key, len(data))
	request.Stored = a.stored.Add(request.Blob.Size) - request.Blob.Size
	err := a.put(ctx, request, data)
	if err != nil {
		a.stored.Add(-request.Blob.Size)
	}
	return err
}

func (a *access) retry(ctx context.Context, request Request, try func(*Conn, Request) error) error {
	c := a.client
	request.Worker, request.Fence, request.Ticket = c.config.Worker, a.fence, a.ticket
	for began, pause := time.Now(), minPause; ; pause = min(2*pause, maxPause) {
		reason := errors.New("no server is known yet")
		for i, address := range c.servers() {
			once := func() error { return c.try(ctx, address, func(conn *Conn) error { return try(conn, request) }) }
			err := once()
			if request.Check = true; errors.Is(err, ErrMismatch) {
				err = once() // which has this server repair its copy
			}
			switch {
			case err == nil:
				a.tell(nil)
				return nil
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case codeOf(err) != "":
				return err
			}
			// A server that answers says more than one that cannot be reached.
			if _, answered := errors.AsType[remoteError](err); answered || i == 0 {
				reason = err
			}
		}
		if time.Since(began) >= tellAfter {
			a.tell(reason)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, while the store was unavailable: %s", context.Cause(ctx), reason.Error())
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

func (c *Client) try(ctx context.Context, address string, use func(*Conn) error) error {
	if err := c.calls.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.calls.Release(1)
	return c.pool.Do(ctx, address, use)
}

// servers returns the addresses in the order to try them.
func (c *Client) servers() []string {
	known, leader := c.config.Servers()
	others := slices.DeleteFunc(slices.Clone(known), func(address string) bool { return address == leader })
	rand.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	if leader == "" {
		return others
	}
	return slices.Insert(others, 0, leader)
}

func (a *access) tell(reason error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tellLocked(reason)
}

func (a *access) tellLocked(reason error) {
	switch {
	case a.waiting == nil, reason == nil && a.bucketWaits > 0:
	case reason == nil && !a.toldAt.IsZero():
		a.toldAt = time.Time{}
		a.waiting(nil)
	case reason != nil && time.Since(a.toldAt) >= tellEvery:
		a.toldAt = time.Now()
		a.waiting(reason)
	}
}
