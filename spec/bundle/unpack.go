package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/titan/titan/spec"
)

// maxStreamBytes bounds decompression, headers and padding included.
const maxStreamBytes = MaxUnpackedBytes + MaxEntries*(4*maxPathBytes)

// List checks a whole bundle and returns the sorted paths of its files and links.
func List(data []byte) ([]string, error) {
	entries, err := check(data)
	if err != nil {
		return nil, err
	}
	var names []string
	for name, e := range entries {
		if !e.mode.IsDir() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Unpack writes a bundle into dir, which it creates if need be, and replaces
// files that are there. It writes nothing of a bundle that List refuses.
func Unpack(data []byte, dir string) error {
	if _, err := check(data); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("unpack: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("unpack: %w", err)
	}
	defer root.Close()
	w := workspace{root: root, folders: map[string]bool{".": true}}
	return scan(data, func(e entry, content io.Reader) error {
		if err := w.place(e, content); err != nil {
			return fmt.Errorf("unpack %s: %w", e.name, err)
		}
		return nil
	})
}

func check(data []byte) (tree, error) {
	entries, implied := tree{}, map[string]bool{".": true}
	var total int64
	err := scan(data, func(e entry, _ io.Reader) error {
		if _, ok := entries[e.name]; ok {
			return invalid("the bundle holds %s twice", e.name)
		}
		if e.size > MaxUnpackedBytes-total {
			return tooLarge("the bundle unpacks to over the limit of %d MiB", MaxUnpackedBytes>>20)
		}
		total += e.size
		entries[e.name] = e
		// A deep path makes folders that the archive need not list.
		for dir := path.Dir(e.name); !implied[dir]; dir = path.Dir(dir) {
			implied[dir] = true
		}
		if len(entries) > MaxEntries || len(implied) > MaxEntries {
			return tooLarge("the bundle holds over the limit of %d files", MaxEntries)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, entries.checkNesting()
}

// scan visits each entry that is safe by itself, and verifies the checksum.
func scan(data []byte, visit func(entry, io.Reader) error) error {
	if len(data) > spec.MaxBundleBytes {
		return tooLarge("the bundle is over the limit of %d MiB", spec.MaxBundleBytes>>20)
	}
	decompressor, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return damaged(err)
	}
	if name := decompressor.Comment; strings.HasPrefix(name, formatPrefix) && name != format {
		return invalid("the bundle has the format %q, which needs a newer Titan", name)
	}
	stream := &io.LimitedReader{R: decompressor, N: maxStreamBytes}
	archive := tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return damaged(err)
		}
		e, err := entryOf(header)
		if err == nil && e.name != "" {
			err = visit(e, archive)
		}
		if err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return damaged(err)
	}
	if stream.N == 0 {
		return tooLarge("the bundle unpacks to over the limit of %d MiB", MaxUnpackedBytes>>20)
	}
	return nil
}

func damaged(err error) error {
	return invalid("the bundle is not a whole gzipped tar archive: %v", err)
}

// entryOf returns an entry with no name for a header that stands for no file.
func entryOf(header *tar.Header) (entry, error) {
	e := entry{name: path.Clean(header.Name)}
	switch header.Typeflag {
	case tar.TypeReg:
		e.mode, e.size = header.FileInfo().Mode().Perm(), header.Size
	case tar.TypeSymlink:
		e.mode, e.target = fs.ModeSymlink, header.Linkname
	case tar.TypeDir:
		if e.mode = fs.ModeDir; e.name == "." {
			return entry{}, nil
		}
	case tar.TypeXGlobalHeader:
		return entry{}, nil
	default:
		return entry{}, invalid("%.200q in the bundle is not a file, a folder or a symbolic link", header.Name)
	}
	return e, e.check()
}

// workspace is a folder being unpacked into.
type workspace struct {
	root    *os.Root
	folders map[string]bool
}

func (w workspace) place(e entry, content io.Reader) error {
	if e.mode.IsDir() {
		return w.makeFolder(e.name)
	}
	if err := w.makeFolder(path.Dir(e.name)); err != nil {
		return err
	}
	// Writing in place would follow a link, or change a script that is running.
	if err := w.root.Remove(e.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if e.isLink() {
		return w.root.Symlink(e.target, e.name)
	}
	file, err := w.root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.permissions())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// makeFolder refuses to pass through a link, even one that stays inside: below
// it, a new link would lie at another depth than the one it was checked for.
func (w workspace) makeFolder(name string) error {
	if w.folders[name] {
		return nil
	}
	if err := w.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := w.root.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := w.root.Lstat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is in the workspace already, and is not a folder", name)
	}
	w.folders[name] = true
	return nil
}
