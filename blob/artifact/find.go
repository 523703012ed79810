package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/filepattern"
)

// readFlags keep a FIFO or a terminal that takes a file's place from holding the reader.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY

// Find lists what the patterns match in a folder, without hashes. It follows no link.
// Beside the first fault it returns all that is sound, unless that is past a limit.
func Find(ctx context.Context, root *os.Root, patterns []string) (Manifest, error) {
	f := finder{ctx: ctx, root: root, entries: map[string]Entry{}}
	for _, pattern := range patterns {
		f.find(path.Clean(pattern))
	}
	m := Manifest(slices.SortedFunc(maps.Values(f.entries), func(a, b Entry) int { return strings.Compare(a.Path, b.Path) }))
	if err := cmp.Or(ctx.Err(), m.Check()); err != nil {
		return nil, err
	}
	return m, f.fault
}

type finder struct {
	ctx     context.Context
	root    *os.Root
	entries map[string]Entry
	fault   error
}

func (f *finder) fail(err error) { f.fault = cmp.Or(f.fault, err) }

func (f *finder) stopped() bool { return len(f.entries) > spec.MaxArtifactFiles || f.ctx.Err() != nil }

// find goes straight to where a pattern's plain part ends, and searches from there.
func (f *finder) find(pattern string) {
	if leaves(pattern) {
		f.fail(fmt.Errorf("the artifact %q is outside the working directory", pattern))
		return
	}
	base := "."
	info, err := f.root.Lstat(base)
	for part := range strings.SplitSeq(pattern, "/") {
		if err != nil || info.Mode()&fs.ModeSymlink != 0 || filepattern.IsGlob(part) {
			break
		}
		base = path.Join(base, part)
		info, err = f.root.Lstat(base)
	}
	switch missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); {
	case missing && filepattern.IsGlob(pattern):
	case missing:
		f.fail(fmt.Errorf("the artifact %q is missing: the command did not leave it in its working directory", pattern))
	case err != nil:
		f.fail(readError(base, err))
	case base == pattern:
		f.visit(base, info, "")
	case info.Mode()&fs.ModeSymlink != 0:
		f.fail(fmt.Errorf("the artifact %q lies behind the link %q: give its real path, or copy it", pattern, base))
	case info.IsDir():
		f.visit(base, info, pattern)
	}
}

// visit takes what matches a glob at or below name, or all of it if glob is empty.
func (f *finder) visit(name string, info fs.FileInfo, glob string) {
	if glob != "" && name != "." && matches(glob, name, info.IsDir()) {
		glob = ""
	}
	e := Entry{Path: name}
	switch mode := info.Mode(); {
	case mode.IsDir() && len(name) <= maxPathBytes:
		if glob != "" && !filepattern.CouldHold(glob, name) || !f.visitFolder(name, glob) || glob != "" || name == "." {
			return
		}
		e.Kind = Folder
	case glob != "":
		return
	case mode.IsDir():
		e.Kind = Folder // and is refused for its length
	case mode.IsRegular() && mode&0o111 != 0:
		e.Kind, e.Size = Executable, info.Size()
	case mode.IsRegular():
		e.Kind, e.Size = File, info.Size()
	case mode&fs.ModeSymlink != 0:
		target, err := f.root.Readlink(name)
		if err != nil {
			f.fail(readError(name, err))
			return
		}
		e.Kind, e.Target = Link, target
	default:
		f.fail(fmt.Errorf("the artifact %q is %s, and only files, folders and links can be stored", name, describe(mode)))
		return
	}
	if err := e.check(); err != nil {
		f.fail(err)
		return
	}
	f.entries[name] = e
}

// matches lets a/** take the folder a, but no file of that name, as a shell does.
func matches(glob, name string, isFolder bool) bool {
	if !isFolder && strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	return doublestar.MatchUnvalidated(glob, name)
}

// visitFolder reports whether the folder is empty.
func (f *finder) visitFolder(name, glob string) (empty bool) {
	folder, err := f.root.OpenFile(name, readFlags|syscall.O_DIRECTORY, 0)
	if err == nil {
		defer folder.Close()
	}
	for empty = true; err == nil && !f.stopped(); {
		var batch []fs.FileInfo
		batch, err = folder.Readdir(1024)
		for _, info := range batch {
			empty = false
			f.visit(path.Join(name, info.Name()), info, glob)
		}
	}
	// Other jobs share the workspace, and may remove a folder that is only being searched.
	if err != nil && !errors.Is(err, io.EOF) && (glob == "" || !errors.Is(err, fs.ErrNotExist)) {
		f.fail(readError(name, err))
	}
	return empty && errors.Is(err, io.EOF)
}

func describe(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeNamedPipe != 0:
		return "a FIFO"
	case mode&fs.ModeSocket != 0:
		return "a socket"
	}
	return "a device"
}

func readError(name string, err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return fmt.Errorf("read the artifact %q: %w", name, err)
}
