package runner

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/artifact"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/worker/workspace"
)

// Of a fan-out's items, fetchesAtOnce small ones are fetched at a time. One that is
// larger holds whole chunks in memory, and counts as largeFetch of them.
const (
	fetchesAtOnce   = 16
	largeFetch      = 8
	smallFetchBytes = 256 << 10
)

// fetchInputs gives an attempt its own copy of each artifact that it reads, and returns
// the variables that name those. Their folder is closed to the job's account until all
// is written.
func (r *Runner) fetchInputs(ctx context.Context, a *Attempt) (pairs []string, err error) {
	a.Transfer("fetching its inputs")
	defer a.Transfer("")
	top := r.slotFolder(a.Slot) + "/in"
	if err := os.Mkdir(top, 0o700); err != nil {
		return nil, fmt.Errorf("prepare the inputs: %w", err)
	}
	defer func() {
		if err != nil {
			_ = workspace.RemoveAll(top) // at once, since it may have filled the disk
		}
	}()
	for i, in := range a.Inputs {
		dir := filepath.Join(top, strconv.Itoa(i))
		if err := r.fetchInput(ctx, a.Store, in, dir); err != nil {
			return nil, fmt.Errorf("input %s: %w", in.Name, err)
		}
		if !in.Gathered {
			dir = filepath.Join(dir, in.Path)
		}
		pairs = append(pairs, in.Name+"="+dir)
	}
	if err := r.account.chownTree(top); err != nil {
		return nil, fmt.Errorf("prepare the inputs: %w", err)
	}
	return pairs, nil
}

func (r *Runner) fetchInput(ctx context.Context, store blob.Getter, in execution.ArtifactInput, dir string) error {
	if in.Gathered {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	fetches, failed := errgroup.WithContext(ctx)
	places := semaphore.NewWeighted(fetchesAtOnce)
	for i, from := range in.Sources {
		into, weight := dir, int64(1)
		if in.Gathered {
			into = filepath.Join(dir, strconv.Itoa(i))
		}
		if from.Manifest.Size+from.Content.Size > smallFetchBytes {
			weight = largeFetch
		}
		if places.Acquire(failed, weight) != nil {
			break
		}
		fetches.Go(func() error {
			defer places.Release(weight)
			return r.fetchSource(failed, store, from, in.Path, into)
		})
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// fetchSource unpacks at the full path below dir, so that links keep their meaning.
func (r *Runner) fetchSource(ctx context.Context, store blob.Getter, from execution.ArtifactSource, path, dir string) error {
	all, err := artifact.Load(ctx, r.Blobs.Getter(store), from.Manifest)
	if err != nil {
		return fmt.Errorf("read the artifacts of job %s: %w", from.Job, err)
	}
	wanted, found := all.Select(path)
	switch {
	case !found && from.Optional:
		return nil
	case !found && len(wanted) > 0:
		return fmt.Errorf("the artifact %q of job %s is a link to %q, which is not among its artifacts", path, from.Job, wanted[0].Target)
	case !found:
		return fmt.Errorf("job %s has no artifact %q", from.Job, path)
	}
	_, size := wanted.Totals()
	if free := freeBytes(r.files); size > free {
		if r.Blobs.Clear(); size > freeBytes(r.files) {
			return fmt.Errorf("%s/%s has %d bytes, and the disk of worker %s has %d free", from.Job, path, size, r.config.Name, freeBytes(r.files))
		}
	} else if size < free/4 {
		store = r.Blobs.InputGetter(store, from.Content, size)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := wanted.Unpack(root, wanted.Stored(ctx, store, from.Content)); err != nil {
		return fmt.Errorf("copy %s/%s to worker %s: %w", from.Job, path, r.config.Name, err)
	}
	return nil
}

// freeBytes leaves it to the first write to find what is wrong with a disk that does not say.
func freeBytes(dir string) int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return blob.MaxFileBytes
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}

// chownTree gives away a tree that only the worker has written to. Its top goes last,
// since from then on a job could put a link in the way.
func (a *account) chownTree(top string) error {
	if a == nil {
		return nil
	}
	err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == top {
			return err
		}
		return a.chown(path)
	})
	if err != nil {
		return err
	}
	return a.chown(top)
}
