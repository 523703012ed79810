package replica

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/transfer"
)

const (
	// copyTimeout bounds the way of one copy to one disk.
	copyTimeout = time.Minute
	// A write that meets a change of voters is made again, so many times and so far apart.
	voterRetries = 40
	voterPause   = 50 * time.Millisecond
)

var (
	errVotersChanging = errors.New("the cluster's servers are changing")
	errLeftBehind     = errors.New("the blob was acknowledged before this copy was made")
)

// Put implements blob.Putter. It returns once a majority of the voters has synced the
// blob. An error other than blob.ErrFull or blob.ErrRefused may pass.
func (s *Store) Put(ctx context.Context, key blob.Key, data []byte) error {
	if err := blob.CheckSize(int64(len(data))); err != nil {
		return err
	}
	began := time.Now()
	err := s.replicate(ctx, key, data)
	for try := 0; errors.Is(err, errVotersChanging) && try < voterRetries && s.sleep(voterPause, ctx.Done()); try++ {
		err = s.replicate(ctx, key, data)
	}
	if err == nil {
		s.metrics.putSeconds.Observe(time.Since(began).Seconds())
	} else if ctx.Err() == nil {
		s.metrics.failedPuts.Inc()
	}
	return err
}

type outcome struct {
	server Server
	voters uint64
	err    error
}

// replicate counts only the servers that know the same voters as this one, once their
// copy is synced. Every majority has a server that knows of a committed change, so a
// write either is on that server before the change, where the next CatchUp finds it,
// or is counted among the new voters.
func (s *Store) replicate(ctx context.Context, key blob.Key, data []byte) error {
	servers, err := s.configuration()
	if err != nil {
		return err
	}
	// A copy that has not begun when the write is decided is left to catching up.
	undecided, decide := context.WithCancel(ctx)
	defer decide()
	source, outcomes := newSource(key, data, len(servers)), make(chan outcome, len(servers))
	for _, server := range servers {
		go func() {
			voters, err := s.copyTo(undecided, server, source)
			outcomes <- outcome{server, voters, err}
		}()
	}
	defer source.detach(s.late)

	var failed failures
	var synced, full int
	changing, needed := false, servers.majority()
	for range servers {
		var o outcome
		select {
		case o = <-outcomes:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		switch {
		case !o.server.Voter:
		case o.err == nil && o.voters == votersID(servers):
			if synced++; synced == needed {
				return nil
			}
		case o.err == nil:
			changing = true
		default:
			if failed.add(o.server, o.err); errors.Is(o.err, blob.ErrFull) {
				full++
			}
		}
		if servers.voters()-full < needed {
			return fullError{failed}
		}
	}
	if changing && servers.voters()-len(failed) >= needed {
		return errVotersChanging
	}
	return fmt.Errorf("a stored file needs %d copies, and only %d could be made: %s", needed, synced, failed)
}

// fullError is blob.ErrFull in the words of the servers, which already say that.
type fullError struct{ failures }

func (e fullError) Error() string { return e.String() }
func (fullError) Unwrap() error   { return blob.ErrFull }

// copyTo waits for its turn until queued ends, and then goes on regardless.
func (s *Store) copyTo(queued context.Context, server Server, source *source) (voters uint64, err error) {
	release := sync.OnceFunc(source.release)
	defer release()
	calls := s.callsTo(server.ID)
	if !calls.TryAcquire(1) {
		if err := calls.Acquire(queued, 1); err != nil {
			return 0, err
		}
	}
	defer calls.Release(1)
	ctx, cancel := context.WithTimeout(s.ctx, copyTimeout)
	defer cancel()
	return s.folderOf(server).put(ctx, refOf(source.key, source.size), source.crc, func(w io.Writer) error {
		err := transfer.Copy(w, io.NewSectionReader(source, 0, source.size), source.size)
		if err == nil {
			release() // so that the wait for a sync holds no memory
		}
		return err
	})
}

// source lends a caller's bytes to the copies that are made of them, some of which
// outlast the call.
type source struct {
	key  blob.Key
	size int64
	crc  uint32

	mu   sync.RWMutex
	data []byte
	// readers counts the copies that have yet to read all of data.
	readers int
	free    func()
}

func newSource(key blob.Key, data []byte, readers int) *source {
	return &source{key: key, size: int64(len(data)), crc: crc32.Checksum(data, castagnoli), data: data, readers: readers}
}

// ReadAt holds the lock only to copy, and never while a disk or a peer is waited for.
func (s *source) ReadAt(into []byte, offset int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.data == nil {
		return 0, errLeftBehind
	}
	return copy(into, s.data[offset:]), nil
}

// detach gives the caller its bytes back. Copies that are under way go on from a
// duplicate if the budget has room for one, and fail otherwise.
func (s *source) detach(budget transfer.Budget) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data := s.data
	if s.data = nil; s.readers > 0 {
		var buffer []byte
		if buffer, s.free = budget.TryTake(s.size); s.free != nil {
			s.data = append(buffer, data...)
		}
	}
}

// release notes that a copy needs the bytes no more.
func (s *source) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readers--; s.readers == 0 && s.free != nil {
		s.data = nil
		s.free()
	}
}
