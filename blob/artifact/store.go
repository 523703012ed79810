package artifact

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/titan/titan/blob"
)

// Source is a folder to store files from.
type Source struct {
	Root *os.Root
	// As runs each call that opens a file, and can lend it another user's rights.
	As func(open func() error) error
}

// Store reads the files that Find listed, once, and fills in their hashes and offsets.
// It returns when the manifest and the content are durable.
func Store(ctx context.Context, from Source, m Manifest, store blob.Putter, owner blob.Owner) (manifest, content blob.Ref, err error) {
	if len(m.Encode()) > maxManifestBytes {
		return blob.Ref{}, blob.Ref{}, fmt.Errorf("the names of the artifacts pass the limit of %d MiB: pack them into an archive", maxManifestBytes>>20)
	}
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	contents := blob.NewWriter(ctx, store, owner)
	if err := from.copyFiles(m, contents); err != nil {
		abandon(err)
		_, _ = contents.Close() // it can only repeat the cause
		return blob.Ref{}, blob.Ref{}, err
	}
	// Side by side, so that small artifacts wait for one sync.
	var listing sync.WaitGroup
	var listErr error
	listing.Go(func() {
		list := blob.NewWriter(ctx, store, owner)
		_, _ = list.Write(m.Encode()) // Close has the error too
		manifest, listErr = list.Close()
	})
	content, err = contents.Close()
	listing.Wait()
	if err = cmp.Or(err, listErr); err != nil {
		return blob.Ref{}, blob.Ref{}, storeError(err)
	}
	return manifest, content, nil
}

func storeError(err error) error { return fmt.Errorf("store the artifacts: %w", err) }

func (from Source) copyFiles(m Manifest, to *blob.Writer) error {
	folder, offset := openFolder{top: from.Root}, int64(0)
	defer folder.close()
	for i := range m {
		e := &m[i]
		if e.Offset, offset = offset, offset+e.Size; !e.IsFile() {
			continue
		}
		var file *os.File
		err := from.As(func() (err error) {
			file, err = folder.openFile(e.Path, readFlags, 0)
			return err
		})
		if err != nil {
			return readError(e.Path, err)
		}
		err = copyFile(e, file, to)
		_ = file.Close() // it was only read
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(e *Entry, file *os.File, to *blob.Writer) error {
	changed := func() error {
		return fmt.Errorf("the artifact %q changed while it was read: another process still writes to it", e.Path)
	}
	before, err := file.Stat()
	if err != nil {
		return readError(e.Path, err)
	}
	if !before.Mode().IsRegular() || before.Size() != e.Size {
		return changed()
	}
	hash := sha256.New()
	n, err := to.ReadFrom(io.TeeReader(io.LimitReader(file, e.Size), hash))
	if inPath, ok := errors.AsType[*os.PathError](err); ok && inPath.Path == file.Name() {
		return readError(e.Path, err)
	} else if err != nil {
		return storeError(err)
	}
	after, err := file.Stat()
	if err != nil {
		return readError(e.Path, err)
	}
	if n != e.Size || after.Size() != e.Size || !after.ModTime().Equal(before.ModTime()) {
		return changed()
	}
	hash.Sum(e.Hash[:0])
	return nil
}
