package transfer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/titan/titan/blob"
)

// With a bucket, a server only signs a request, which the worker then makes itself. Each
// try is signed anew, so it follows new keys and a move to another place.

// slowAfter is how long one blob may take before that is told of as a wait.
const slowAfter = 3 * time.Second

var errSlow = errors.New("the bucket is slow")

func (a *access) put(ctx context.Context, request Request, data []byte) error {
	wait := a.newBucketWait()
	defer wait.end()
	call := func(op string) (reply Reply, err error) {
		request.Op = op
		err = a.retry(ctx, request, func(conn *Conn, request Request) (err error) {
			reply, err = conn.Upload(request, Bytes(data))
			return err
		})
		return reply, err
	}
	for {
		signed, err := call(OpPut)
		if err != nil || signed.Bucket == nil {
			return err
		}
		stored, err := wait.try(ctx, func() error { return signed.Bucket.Put(ctx, data) })
		if err != nil {
			return err
		}
		if stored {
			if confirmed, err := call(OpConfirm); err != nil || confirmed.Place == signed.Place {
				return err
			}
		}
	}
}

func (a *access) Get(ctx context.Context, key blob.Key, buffer []byte) (data []byte, err error) {
	wait := a.newBucketWait()
	defer wait.end()
	for request := About(OpGet, key, 0); ; {
		var reply Reply
		err = a.retry(ctx, request, func(conn *Conn, request Request) (err error) {
			if reply, err = conn.Call(request); err == nil && reply.Bucket == nil {
				data, err = conn.ReadBlob(reply, key, buffer)
			}
			return err
		})
		if err != nil || reply.Bucket == nil {
			return data, err
		}
		read, err := wait.try(ctx, func() (err error) {
			data, err = reply.Bucket.Get(ctx, key, buffer)
			return err
		})
		if errors.Is(err, blob.ErrNotFound) {
			request.Relay = true // the files may have moved on, which a server can tell
		} else if read || err != nil {
			return data, err
		}
	}
}

// bucketWait paces one call's tries, and keeps the reason for its wait up meanwhile.
type bucketWait struct {
	access *access
	began  time.Time
	pause  time.Duration
	// counted and ended are guarded by the access's lock.
	counted, ended bool
}

func (a *access) newBucketWait() *bucketWait {
	return &bucketWait{access: a, began: time.Now(), pause: minPause}
}

// try returns false and no error, after a pause, if the request should be made again.
func (w *bucketWait) try(ctx context.Context, request func() error) (done bool, err error) {
	slow := time.AfterFunc(slowAfter, func() { w.tell(errSlow) })
	err = request()
	if slow.Stop(); err == nil || codeOf(err) != "" {
		return err == nil, err
	}
	if ctx.Err() == nil && time.Since(w.began) >= tellAfter {
		w.tell(err)
	}
	w.pause = min(2*w.pause, maxPause)
	select {
	case <-ctx.Done():
		return false, fmt.Errorf("%w, while %s", context.Cause(ctx), err.Error())
	case <-time.After(w.pause/2 + rand.N(w.pause/2)):
		return false, nil
	}
}

func (w *bucketWait) tell(reason error) {
	a := w.access
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.ended {
		return
	}
	if !w.counted {
		w.counted = true
		a.bucketWaits++
	}
	a.tellLocked(reason)
}

func (w *bucketWait) end() {
	a := w.access
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.ended = true; w.counted {
		a.bucketWaits--
		a.tellLocked(nil)
	}
}
