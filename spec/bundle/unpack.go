package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/titan/titan/spec"
)

// List checks a whole bundle and returns the sorted paths of its files and links.
func List(data []byte) ([]string, error) {
	contents, err := check(data)
	if err != nil {
		return nil, err
	}
	return contents.Files(), nil
}

// Unpack writes a bundle into dir, which it creates if need be, and replaces
// files that are there. It writes nothing of a bundle that List refuses.
func Unpack(data []byte, dir string) error {
	if _, err := check(data); err != nil {
		return err
	}
	_, err := Extract(bytes.NewReader(data), dir)
	return err
}

func check(data []byte) (*Contents, error) {
	if len(data) > spec.MaxBundleBytes {
		return nil, tooLarge("the bundle is over the limit of %s", sizeText(small.packed))
	}
	return scan(bytes.NewReader(data), small, nil)
}

// Inspect checks a bundle, and reads it to its end unless it is refused. An error of
// the source is returned as it is.
func Inspect(source io.Reader) (*Contents, error) { return scan(source, large, nil) }

// Extract is like Unpack, but checks a bundle as it goes. So it may have written a
// part of one that it refuses, though nothing outside dir.
func Extract(source io.Reader, dir string) (*Contents, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("unpack: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("unpack: %w", err)
	}
	defer root.Close()
	w := workspace{root: root, folders: map[string]bool{".": true}}
	return scan(source, large, func(e entry, content io.Reader) error {
		if err := w.place(e, content); err != nil {
			return fmt.Errorf("unpack %s: %w", e.name, err)
		}
		return nil
	})
}

// boundedSource tells a source that fails, or is too long, from a damaged archive.
type boundedSource struct {
	source      io.Reader
	read, limit int64
	err         error
}

func (b *boundedSource) Read(buffer []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.source.Read(buffer)
	if b.read += int64(n); b.read > b.limit {
		err = tooLarge("the bundle is over the limit of %s", sizeText(b.limit))
	}
	if !errors.Is(err, io.EOF) {
		b.err = err
	}
	return n, err
}

// scan checks a bundle and its checksum. visit, unless nil, gets each entry that is
// safe by itself.
func scan(source io.Reader, l limits, visit func(entry, io.Reader) error) (*Contents, error) {
	bounded, contents := &boundedSource{source: source, limit: l.packed}, newContents()
	if err := contents.read(bufio.NewReaderSize(bounded, 64<<10), l, visit); err != nil || bounded.err != nil {
		return nil, cmp.Or(bounded.err, err)
	}
	contents.packed = bounded.read
	return contents, contents.entries.checkNesting()
}

func (c *Contents) read(source io.Reader, l limits, visit func(entry, io.Reader) error) error {
	decompressor, err := gzip.NewReader(source)
	if err != nil {
		return damaged(err)
	}
	if name := decompressor.Comment; strings.HasPrefix(name, formatPrefix) && name != format {
		return invalid("the bundle has the format %q, which needs a newer Titan", name)
	}
	stream := &io.LimitedReader{R: decompressor, N: l.stream()}
	archive, buffer := tar.NewReader(stream), make([]byte, headBytes)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return damaged(err)
		}
		e, err := entryOf(header)
		if err != nil {
			return err
		}
		if e.name == "" {
			continue
		}
		if err := c.add(e, l); err != nil {
			return err
		}
		head := buffer[:min(e.size, headBytes)]
		if _, err := io.ReadFull(archive, head); err != nil {
			return damaged(err)
		}
		if err = c.addHead(e, head); err == nil && visit != nil {
			err = visit(e, io.MultiReader(bytes.NewReader(head), archive))
		}
		if err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return damaged(err)
	}
	if c.stream = l.stream() - stream.N; stream.N == 0 {
		return tooLarge("the bundle unpacks to over the limit of %s", sizeText(l.unpacked))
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
