package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/titan/titan/spec/bundle"
)

// A workspace is the folder NUMBER-CLUSTER, since numbers repeat between
// clusters. The file beside it lists the bundles that were unpacked into it.
var folderName = regexp.MustCompile(`^(\d+)-[0-9a-f]{8}$`)

const unpackedSuffix = ".unpacked"

// Owner is the account that jobs run as, when that is not the worker's.
type Owner struct{ UID, GID int }

// Store holds the workspaces of one worker.
type Store struct {
	dir    string
	cache  *Cache
	owner  *Owner
	logger *slog.Logger

	mu       sync.Mutex
	spaces   map[uint64]*space
	toRemove []uint64
	removing bool
	removals sync.WaitGroup
}

type space struct {
	// released and users, who are calls of Prepare, are under the Store's lock.
	released bool
	users    int
	// lock is held to touch the rest, or the folder.
	lock     chan struct{}
	cluster  string
	path     string
	unpacked []string
	// used says that an attempt may have run in it.
	used bool
}

// Open returns the Store in dir, with the workspaces that earlier processes left.
func Open(dir string, cache *Cache, owner *Owner, logger *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o711); err != nil {
		return nil, fmt.Errorf("open workspaces: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open workspaces: %w", err)
	}
	s := &Store{dir: dir, cache: cache, owner: owner, logger: logger, spaces: map[uint64]*space{}}
	for _, entry := range entries {
		match := folderName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		if id, err := strconv.ParseUint(match[1], 10, 64); err == nil {
			left := &space{lock: make(chan struct{}, 1), path: filepath.Join(dir, entry.Name()), used: true}
			list, _ := os.ReadFile(left.path + unpackedSuffix) // without it, bundles are unpacked again
			left.unpacked = strings.Fields(string(list))
			s.spaces[id] = left
		}
	}
	return s, nil
}

// List returns the numbers of the workspaces, in order.
func (s *Store) List() []uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.spaces))
}

// Shipped says which bundles a workspace must hold, and where they are.
type Shipped struct {
	Bundles []string
	// Open, if set, returns a bundle that the cluster's store holds, and nil for one to Fetch.
	Open  func(hash string) io.ReadCloser
	Fetch Fetch
}

// Prepare returns the path of a workspace that exists and holds the bundles.
func (s *Store) Prepare(ctx context.Context, cluster string, id uint64, shipped Shipped) (string, error) {
	s.mu.Lock()
	w := s.spaces[id]
	if w == nil {
		w = &space{lock: make(chan struct{}, 1)}
		s.spaces[id] = w
	}
	w.released = false
	w.users++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		w.users--
		s.mu.Unlock()
	}()

	select {
	case w.lock <- struct{}{}:
		defer func() { <-w.lock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if err := s.create(w, cluster, id); err != nil {
		return "", fmt.Errorf("create the workspace: %w", err)
	}
	for _, hash := range shipped.Bundles {
		if !slices.Contains(w.unpacked, hash) {
			if err := s.unpack(ctx, w, hash, shipped); err != nil {
				if !w.used {
					s.erase(w) // or files that do not fit would keep the disk full
				}
				return "", fmt.Errorf("get the shipped files: %w", err)
			}
		}
	}
	w.used = true
	return w.path, nil
}

func (s *Store) create(w *space, cluster string, id uint64) error {
	if w.cluster != cluster || w.path == "" {
		digest := sha256.Sum256([]byte(cluster))
		want := filepath.Join(s.dir, fmt.Sprintf("%d-%x", id, digest[:4]))
		if w.path != want {
			s.erase(w)
		}
		w.cluster, w.path = cluster, want
	}
	// It is looked at each time, because a job may have deleted, replaced or closed it.
	switch info, err := os.Lstat(w.path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.IsDir():
		if err := os.Remove(w.path); err != nil {
			return err
		}
	case info.Mode()&0o700 != 0o700:
		return os.Chmod(w.path, info.Mode()|0o700)
	default:
		return nil
	}
	w.unpacked, w.used = nil, false
	if err := os.Mkdir(w.path, 0o700); err != nil || s.owner == nil {
		return err
	}
	return os.Lchown(w.path, s.owner.UID, s.owner.GID)
}

func (s *Store) open(ctx context.Context, hash string, shipped Shipped) (io.ReadCloser, error) {
	if shipped.Open != nil {
		if archive := shipped.Open(hash); archive != nil {
			return archive, nil
		}
	}
	data, err := s.cache.Get(ctx, hash, shipped.Fetch)
	return io.NopCloser(bytes.NewReader(data)), err
}

func (s *Store) unpack(ctx context.Context, w *space, hash string, shipped Shipped) error {
	archive, err := s.open(ctx, hash, shipped)
	if err != nil {
		return err
	}
	defer archive.Close()
	contents, err := bundle.Extract(archive, w.path)
	if err != nil {
		return err
	}
	if s.owner != nil {
		if err := s.chownUnpacked(w.path, contents.Files()); err != nil {
			return err
		}
	}
	w.unpacked = append(w.unpacked, hash)
	return os.WriteFile(w.path+unpackedSuffix, []byte(strings.Join(w.unpacked, "\n")), 0o600)
}

// chownUnpacked changes the owner of what a bundle brought, and of every folder. It
// leaves other files alone, for a job may have linked them in from anywhere.
func (s *Store) chownUnpacked(dir string, shipped []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, found := slices.BinarySearch(shipped, path.Clean(name)); err == nil && (found || entry.IsDir()) {
			err = root.Lchown(name, s.owner.UID, s.owner.GID)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a running job has removed it
		}
		return err
	})
}

// Remove deletes a workspace in the background, unless it is prepared again
// first. No attempt may be using it.
func (s *Store) Remove(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.spaces[id]
	if w == nil || w.released {
		return
	}
	w.released = true
	s.toRemove = append(s.toRemove, id)
	if !s.removing {
		s.removing = true
		s.removals.Go(s.removeReleased)
	}
}

func (s *Store) removeReleased() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.toRemove) > 0 {
		id := s.toRemove[0]
		s.toRemove = s.toRemove[1:]
		w := s.spaces[id]
		if w == nil || !w.released || w.users > 0 {
			continue
		}
		w.lock <- struct{}{} // free, since there are no users
		s.mu.Unlock()
		s.erase(w)
		s.mu.Lock()
		<-w.lock
		if w.released {
			delete(s.spaces, id)
		}
	}
	s.removing = false
}

func (s *Store) erase(w *space) {
	if w.path == "" {
		return
	}
	if err := errors.Join(RemoveAll(w.path+unpackedSuffix), RemoveAll(w.path)); err != nil {
		s.logger.Warn("cannot remove a workspace", "error", err)
	}
	w.path, w.unpacked = "", nil
}

// Close waits for the removals that were asked for.
func (s *Store) Close() { s.removals.Wait() }

// RemoveAll is os.RemoveAll for what a job has made, which may include folders
// that are not writable, as in Go's module cache.
func RemoveAll(dir string) error {
	err := os.RemoveAll(dir)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the second removal reports what still stands
		}
		return nil
	})
	return os.RemoveAll(dir)
}
