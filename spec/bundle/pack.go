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
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// Pack returns a bundle of the selected files below root.
func Pack(root string, s Selection) ([]byte, error) {
	var out bytes.Buffer
	if _, err := s.write(&out, root, small); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func (s Selection) write(out io.Writer, root string, l limits) (*Contents, error) {
	folder, err := os.OpenRoot(root)
	if err != nil {
		return nil, fmt.Errorf("pack: %w", err)
	}
	defer folder.Close()
	entries, err := s.collect(folder, l)
	if err != nil {
		return nil, err
	}
	return entries.write(out, l, func(name string) (io.ReadCloser, error) { return folder.Open(name) })
}

// PackFiles returns a bundle of the given contents by path. Those that start
// with #! are executable.
func PackFiles(files map[string][]byte) ([]byte, error) {
	if len(files) > MaxEntries {
		return nil, tooLarge("%d files are over the limit of %d", len(files), MaxEntries)
	}
	entries, contents := tree{}, map[string][]byte{}
	for name, data := range files {
		e := entry{name: path.Clean(name), size: int64(len(data))}
		if _, ok := entries[e.name]; ok {
			return nil, invalid("the file %s is given twice", e.name)
		}
		if bytes.HasPrefix(data, []byte("#!")) {
			e.mode = fs.ModePerm
		}
		entries[e.name], contents[e.name] = e, data
	}
	var out bytes.Buffer
	_, err := entries.write(&out, small, func(name string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(contents[name])), nil
	})
	if err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

type opener func(name string) (io.ReadCloser, error)

// check refuses what can be told before a file is read.
func (t tree) check(names []string, l limits) (*Contents, error) {
	var total int64
	for _, name := range names {
		if err := t[name].check(); err != nil {
			return nil, err
		}
		total += t[name].size
	}
	if err := t.checkNesting(); err != nil {
		return nil, err
	}
	if total > l.unpacked {
		return nil, t.refuseSize(sizeText(l.unpacked) + " before compression")
	}
	contents := newContents()
	for _, name := range names {
		if err := contents.add(t[name], l); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (t tree) write(out io.Writer, l limits, open opener) (*Contents, error) {
	names := slices.Sorted(maps.Keys(t))
	contents, err := t.check(names, l)
	if err != nil {
		return nil, err
	}
	// What earlier releases could pack must keep its hash. The rest is worth the speed.
	level := gzip.DefaultCompression
	if contents.Large() {
		level = gzip.BestSpeed
	}
	bounded := &boundedWriter{out: out, limit: l.packed}
	buffered := bufio.NewWriterSize(bounded, 64<<10)
	compressor, _ := gzip.NewWriterLevel(buffered, level) // both levels are valid
	compressor.Comment = format
	archive := tar.NewWriter(compressor)
	for i := 0; i < len(names) && err == nil; i++ {
		err = t[names[i]].write(archive, open, contents)
	}
	if err == nil {
		err = cmp.Or(archive.Close(), compressor.Close(), buffered.Flush())
	}
	switch {
	case errors.Is(err, errFull):
		return nil, t.refuseSize(sizeText(l.packed) + " compressed")
	case err != nil:
		return nil, fmt.Errorf("pack: %w", err)
	}
	contents.packed = bounded.written
	return contents, nil
}

func (e entry) write(archive *tar.Writer, open opener, contents *Contents) error {
	header := tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: int64(e.permissions()), Size: e.size}
	switch {
	case e.mode.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, e.name+"/"
	case e.isLink():
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.target
	}
	if err := archive.WriteHeader(&header); err != nil || e.size == 0 {
		return cmp.Or(err, contents.addHead(e, nil))
	}
	content, err := open(e.name)
	if err != nil {
		return err
	}
	defer content.Close()
	var head bytes.Buffer
	if _, err = io.CopyN(archive, io.TeeReader(content, &head), min(e.size, headBytes)); err == nil && e.size > headBytes {
		_, err = io.CopyN(archive, content, e.size-headBytes)
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read", e.name)
	}
	return cmp.Or(err, contents.addHead(e, head.Bytes()))
}

func (t tree) refuseSize(limit string) error {
	largest := slices.SortedFunc(maps.Values(t), func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.name, b.name))
	})
	var named []string
	for _, e := range largest[:min(5, len(largest))] {
		if e.size*100 >= largest[0].size {
			named = append(named, fmt.Sprintf("%s (%.1f MiB)", e.name, float64(e.size)/(1<<20)))
		}
	}
	return tooLarge("the shipped files are over the limit of %s. The largest: %s. List what is not needed in %s, or narrow the folder with files",
		limit, strings.Join(named, ", "), ignoreFile)
}

var errFull = errors.New("bundle is full")

// boundedWriter ends the compression of a folder as soon as it is too large.
type boundedWriter struct {
	out            io.Writer
	written, limit int64
}

func (b *boundedWriter) Write(p []byte) (int, error) {
	if b.written += int64(len(p)); b.written > b.limit {
		return 0, errFull
	}
	return b.out.Write(p)
}
