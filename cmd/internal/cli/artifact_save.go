package cli

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/titan/titan/blob/artifact"
)

// save returns where it has put the download.
func (d *download) save(content artifact.Content, dest string, stdout io.Writer) (string, error) {
	if dest == "-" {
		return dest, d.stream(content, stdout)
	}
	given := dest != ""
	dest = cmp.Or(dest, d.name)
	info, err := os.Stat(dest)
	switch exists := err == nil; {
	case exists && !info.IsDir() && !info.Mode().IsRegular():
		// To rename a file over /dev/null or a pipe would replace that.
		out, err := os.OpenFile(dest, os.O_WRONLY, 0)
		if err != nil {
			return "", err
		}
		return dest, errors.Join(d.stream(content, out), out.Close())
	case !d.oneFile:
		return dest, saveInto(dest, d.entries, content)
	case given && (exists && info.IsDir() || strings.HasSuffix(dest, "/")):
		dest = filepath.Join(dest, d.name)
	case given && exists:
		// The user's own link, such as /dev/stdout, is written through and stays.
		if dest, err = filepath.EvalSymlinks(dest); err != nil {
			return "", err
		}
	}
	renamed := d.entries[0]
	renamed.Path = filepath.Base(dest)
	return dest, saveInto(filepath.Dir(dest), artifact.Manifest{renamed}, content)
}

// stream writes one file as it is, and anything else as a tar archive.
func (d *download) stream(content artifact.Content, w io.Writer) error {
	if d.oneFile {
		return content(w)
	}
	buffered, now := bufio.NewWriter(w), time.Now().Truncate(time.Second)
	archive := tar.NewWriter(buffered)
	err := d.entries.Split(content, func(e *artifact.Entry) (io.WriteCloser, error) {
		header := tar.Header{Name: e.Path, Size: e.Size, Mode: int64(e.Mode()), Linkname: e.Target, ModTime: now, Typeflag: tar.TypeReg}
		switch e.Kind {
		case artifact.Link:
			header.Typeflag = tar.TypeSymlink
		case artifact.Folder:
			header.Typeflag, header.Name = tar.TypeDir, e.Path+"/"
		}
		return tarMember{archive}, archive.WriteHeader(&header)
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

type tarMember struct{ io.Writer }

func (tarMember) Close() error { return nil }

// saveInto unpacks into a hidden folder, and moves the entries to their places only once
// all have arrived. They replace files of the same names, and leave the rest alone.
func saveInto(dir string, entries artifact.Manifest, content artifact.Content) (err error) {
	_, absent := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	defer func() {
		if err != nil && absent != nil {
			_ = os.Remove(dir) // only if it is still empty
		}
	}()
	staging, err := os.MkdirTemp(dir, ".titan-download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	hidden, err := root.OpenRoot(filepath.Base(staging))
	if err != nil {
		return err
	}
	defer hidden.Close()
	if err := entries.Unpack(hidden, content); err != nil {
		return err
	}
	moves, err := planMoves(root, filepath.Base(staging), ".")
	for _, name := range moves {
		err = cmp.Or(err, root.Rename(path.Join(filepath.Base(staging), name), name))
	}
	return err
}

// planMoves lists what to rename so that the folder name in staging joins the one in
// root. It passes through no link, and finds every clash before anything has moved.
func planMoves(root *os.Root, staging, name string) (moves []string, err error) {
	entries, err := fs.ReadDir(root.FS(), path.Join(staging, name))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		child := path.Join(name, entry.Name())
		existing, err := root.Lstat(child)
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && !existing.IsDir() && !entry.IsDir():
			moves = append(moves, child)
		case err != nil:
			return nil, err
		case existing.IsDir() != entry.IsDir():
			return nil, fmt.Errorf("%q is in the way, since only one of it and the artifact is a folder: move it, or choose another place with -o", filepath.Join(root.Name(), child))
		default:
			below, err := planMoves(root, staging, child)
			if err != nil {
				return nil, err
			}
			moves = append(moves, below...)
		}
	}
	return moves, nil
}
