package logs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/titan/titan/wire"
)

const (
	suffix = ".log"
	// unstoredGrace is how long an ended log that the store lacks is spared by the limits.
	// They win in the end, since a store that is down must not fill the worker's disk.
	unstoredGrace = time.Minute
)

// Limits bound a Store. Past any but the first, the oldest ended logs go.
type Limits struct {
	LogBytes   int64 // of one log; at least 2
	TotalBytes int64
	Count      int
	Age        time.Duration
}

// Store holds the logs of one worker, by fence.
type Store struct {
	dir    string
	limits Limits

	mu    sync.Mutex
	live  map[uint64]*Log
	ended map[uint64]stored
	// order lists ended logs, oldest first. An entry that differs from the one in
	// ended has been replaced.
	order    []stored
	bytes    int64
	coverage *coverage
	backlog  *backlog
}

type stored struct {
	fence   uint64
	size    int64
	endedAt int64
}

// Open returns the Store in dir, with the logs that earlier processes left.
func Open(dir string, limits Limits) (*Store, error) {
	_, err := os.Stat(dir)
	newFolder := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open logs: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open logs: %w", err)
	}
	s := &Store{dir: dir, limits: limits, live: map[uint64]*Log{}, ended: map[uint64]stored{}}
	timesBytes := map[string]int64{}
	for _, entry := range entries {
		if name, ours := strings.CutSuffix(entry.Name(), timesSuffix); ours {
			if info, err := entry.Info(); err == nil {
				timesBytes[name] = info.Size()
			}
		}
	}
	for _, entry := range entries {
		name, ours := strings.CutSuffix(entry.Name(), suffix)
		fence, err := strconv.ParseUint(name, 10, 64)
		if !ours || err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil {
			s.remember(stored{fence, info.Size() + timesBytes[entry.Name()], info.ModTime().UnixNano()})
		}
	}
	slices.SortFunc(s.order, func(a, b stored) int { return int(a.endedAt - b.endedAt) })
	if s.coverage, err = openCoverage(dir+".range", newFolder); err != nil {
		return nil, fmt.Errorf("open logs: %w", err)
	}
	s.openBacklog()
	return s, nil
}

// Close releases what Open took. Every Log must be closed.
func (s *Store) Close() error {
	s.backlog.closeJournal()
	return s.coverage.file.Close()
}

// Expect notes that an attempt is this worker's, though it may never begin.
func (s *Store) Expect(fence uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.coverage.include(fence)
}

// covers reports whether an attempt that has no file printed nothing.
func (s *Store) covers(fence uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, printed := s.ended[fence]
	return !printed && s.coverage.covers(fence)
}

func (s *Store) path(fence uint64) string {
	return filepath.Join(s.dir, strconv.FormatUint(fence, 10)+suffix)
}

func (s *Store) remember(log stored) {
	s.ended[log.fence] = log
	s.order = append(s.order, log)
	s.bytes += log.size
}

func (s *Store) remove(log stored) {
	delete(s.ended, log.fence)
	s.bytes -= log.size
	s.backlog.forget(log.fence)
	_ = os.Remove(s.path(log.fence) + timesSuffix)
	_ = os.Remove(s.path(log.fence)) // what cannot be removed is found again by the next Open
}

// Begin opens the log of an attempt, in which the secrets will be masked.
func (s *Store) Begin(name wire.LogName, secrets []string) *Log {
	fence := name.Fence
	log := &Log{store: s, name: name, masker: newMasker(secrets)}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The folder has served another cluster, which used the same number.
	if old, found := s.ended[fence]; found {
		s.remove(old)
	}
	s.live[fence] = log
	s.coverage.include(fence)
	return log
}

func (s *Store) retire(fence uint64, size int64) {
	s.mu.Lock()
	delete(s.live, fence)
	if size > 0 {
		s.remember(stored{fence, size, time.Now().UnixNano()})
	}
	s.mu.Unlock()
	if size > 0 {
		s.Expire(time.Now())
	}
}

// Expire removes ended logs until the Store is within its limits, but so few in
// one call that its caller is not held up.
func (s *Store) Expire(now time.Time) {
	const batch = 1000
	for n := 0; n < batch && s.expireOldest(now); n++ {
	}
}

// expireOldest takes the lock for one file only, so that attempts can start
// during a long expiry.
func (s *Store) expireOldest(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.order) == 0 {
		return false
	}
	oldest := s.order[0]
	full := len(s.order) > 1 && (s.bytes > s.limits.TotalBytes || len(s.ended) > s.limits.Count)
	age := now.Sub(time.Unix(0, oldest.endedAt))
	if !full && age <= s.limits.Age || age.Abs() < unstoredGrace && s.backlog.has(oldest.fence) {
		return false
	}
	s.order = s.order[1:]
	if s.ended[oldest.fence] == oldest {
		s.coverage.expire(oldest.fence)
		s.remove(oldest)
	}
	return true
}

// Live reports whether the log has begun and is not closed.
func (s *Store) Live(fence uint64) bool { return s.find(fence) != nil }

func (s *Store) find(fence uint64) *Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[fence]
}

// Read answers a request. While there is nothing new it waits, for
// request.Wait at most and until ctx ends.
func (s *Store) Read(ctx context.Context, request wire.LogRequest) wire.LogChunk {
	ctx, cancel := context.WithTimeout(ctx, request.Wait)
	defer cancel()
	for log := s.find(request.Fence); log != nil; {
		chunk, changed, open := log.read(request)
		if !open {
			break
		}
		if len(chunk.Data) > 0 || chunk.Error != "" {
			return chunk
		}
		// The log had no lines when asked, so all that comes is wanted.
		request.Lines = 0
		select {
		case <-changed:
		case <-ctx.Done():
			return chunk
		}
	}
	f, err := openFile(s.path(request.Fence))
	if errors.Is(err, fs.ErrNotExist) {
		silent := s.covers(request.Fence)
		return wire.LogChunk{ID: request.ID, Next: request.Offset, Done: true, Silent: silent, Gone: !silent}
	}
	if err != nil {
		return unreadable(request, err)
	}
	defer f.Close()
	if request.Times {
		f.openTimes()
	}
	return f.answer(request, true)
}

// Tails returns the last output of running attempts: of all, or of those that
// have printed since the last call.
func (s *Store) Tails(all bool) []wire.Tail {
	var tails []wire.Tail
	for _, log := range s.liveLogs() {
		if tail := log.takeTail(all); len(tail.Data) > 0 {
			tails = append(tails, tail)
		}
	}
	return tails
}

func (s *Store) liveLogs() []*Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.live))
}
