package bundle

import (
	"archive/tar"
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

	"github.com/titan/titan/spec"
)

// Pack returns a bundle of the selected files below root.
func Pack(root string, s Selection) ([]byte, error) {
	folder, err := os.OpenRoot(root)
	if err != nil {
		return nil, fmt.Errorf("pack: %w", err)
	}
	defer folder.Close()
	entries, err := s.collect(folder)
	if err != nil {
		return nil, err
	}
	return entries.pack(func(name string) (io.ReadCloser, error) { return folder.Open(name) })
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
	return entries.pack(func(name string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(contents[name])), nil
	})
}

type opener func(name string) (io.ReadCloser, error)

func (t tree) pack(open opener) ([]byte, error) {
	names := slices.Sorted(maps.Keys(t))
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
	if total > MaxUnpackedBytes {
		return nil, t.refuseSize(fmt.Sprintf("%d MiB before compression", MaxUnpackedBytes>>20))
	}

	var out boundedBuffer
	compressor := gzip.NewWriter(&out)
	compressor.Comment = format
	archive := tar.NewWriter(compressor)
	var err error
	for i := 0; i < len(names) && err == nil; i++ {
		err = t[names[i]].write(archive, open)
	}
	if err == nil {
		err = errors.Join(archive.Close(), compressor.Close())
	}
	switch {
	case errors.Is(err, errFull):
		return nil, t.refuseSize(fmt.Sprintf("%d MiB compressed", spec.MaxBundleBytes>>20))
	case err != nil:
		return nil, fmt.Errorf("pack: %w", err)
	}
	return out.data, nil
}

func (e entry) write(archive *tar.Writer, open opener) error {
	header := tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: int64(e.permissions()), Size: e.size}
	switch {
	case e.mode.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, e.name+"/"
	case e.isLink():
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.target
	}
	if err := archive.WriteHeader(&header); err != nil || e.size == 0 {
		return err
	}
	content, err := open(e.name)
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err = io.CopyN(archive, content, e.size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read", e.name)
	}
	return err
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

// boundedBuffer ends the compression of a folder as soon as it is too large.
type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > spec.MaxBundleBytes {
		return 0, errFull
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
