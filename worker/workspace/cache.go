package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/spec/bundle"
)

// maxCacheBytes bounds the cache. The bundles that were used longest ago go.
const maxCacheBytes = 512 << 20

// minCachedBytes is the least that a bundle counts for, which bounds their number.
const minCachedBytes = 256 << 10

var hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Fetch gets a whole bundle from the leader.
type Fetch func(ctx context.Context, hash string) ([]byte, error)

// Cache keeps on disk the bundles that a cluster holds in its state, so that each is fetched once.
type Cache struct {
	dir string

	mu       sync.Mutex
	fetching map[string]chan struct{}
}

// OpenCache returns the Cache in dir.
func OpenCache(dir string) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open shipped files: %w", err)
	}
	return &Cache{dir: dir, fetching: map[string]chan struct{}{}}, nil
}

// Get returns the bundle with the given hash.
func (c *Cache) Get(ctx context.Context, hash string, fetch Fetch) ([]byte, error) {
	if !hashPattern.MatchString(hash) {
		return nil, fmt.Errorf("%.80q is not a hash", hash)
	}
	release, err := c.claim(ctx, hash)
	if err != nil {
		return nil, err
	}
	defer release()

	// The hash is checked on every read, so a file that a crash cut short is
	// fetched again and the write need not be atomic.
	file := filepath.Join(c.dir, hash)
	if data, err := os.ReadFile(file); err == nil && bundle.Hash(data) == hash {
		return data, os.Chtimes(file, time.Time{}, time.Now())
	}
	data, err := fetch(ctx, hash)
	if err != nil {
		return nil, err
	}
	if bundle.Hash(data) != hash {
		return nil, fmt.Errorf("what arrived does not have the hash %s", hash)
	}
	c.trim(maxCacheBytes - int64(len(data)))
	if os.WriteFile(file, data, 0o600) != nil {
		_ = os.Remove(file) // it is only a cache, and the workspace needs the room more
	}
	return data, nil
}

// claim waits until no other caller is getting the bundle. Callers do not share
// a result, because a fetch fails when the attempt that asked is cancelled.
func (c *Cache) claim(ctx context.Context, hash string) (release func(), err error) {
	for {
		c.mu.Lock()
		other, busy := c.fetching[hash]
		if !busy {
			done := make(chan struct{})
			c.fetching[hash] = done
			c.mu.Unlock()
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.fetching, hash)
				close(done)
			}, nil
		}
		c.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// trim does its best to leave at most room bytes in the cache.
func (c *Cache) trim(room int64) {
	entries, _ := os.ReadDir(c.dir)
	var cached []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && hashPattern.MatchString(entry.Name()) {
			cached = append(cached, info)
		}
	}
	slices.SortFunc(cached, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, info := range cached {
		if room -= max(info.Size(), minCachedBytes); room < 0 && c.fetching[info.Name()] == nil {
			_ = os.Remove(filepath.Join(c.dir, info.Name()))
		}
	}
}
