// Package artifact stores a tree of files as two stored files: a manifest, and the
// bytes of all the files end to end. Many small files so cost no more blobs than one
// large file, and any one of them is a range of bytes.
//
// A manifest is untrusted wherever it is read. Check holds the rules by which no entry
// can lead out of the folder that it is unpacked into.
package artifact

import (
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/spec"
)

const (
	maxPathBytes = 1024
	// maxFolders bounds those that the paths imply, of which a short manifest can name many.
	maxFolders = 4 * spec.MaxArtifactFiles
)

var errTooMany = fmt.Errorf("the artifacts pass the limit of %d files: pack them into an archive", spec.MaxArtifactFiles)

// Kind is what an entry stands for. Its values are stored.
type Kind byte

// A folder has an entry only if it is empty.
const (
	File       Kind = 'f'
	Executable Kind = 'x'
	Link       Kind = 'l'
	Folder     Kind = 'd'
)

// Entry is a file, a link or an empty folder.
type Entry struct {
	Path string
	Kind Kind
	// Offset is where a file's bytes begin in the content.
	Size, Offset int64
	Hash         blob.Hash
	Target       string
}

// IsFile is true with or without run bits.
func (e *Entry) IsFile() bool { return e.Kind == File || e.Kind == Executable }

// Digest covers all of an entry but its place.
func (e *Entry) Digest() blob.Hash {
	return blob.Sum(slices.Concat([]byte{byte(e.Kind)}, e.Hash[:], []byte(e.Target)))
}

func (e *Entry) check() error {
	switch {
	case len(e.Path) > maxPathBytes || len(e.Target) > maxPathBytes:
		return fmt.Errorf("the artifact %.60q... has a path of over %d bytes, which is the limit", e.Path, maxPathBytes)
	case !utf8.ValidString(e.Path) || !utf8.ValidString(e.Target):
		return fmt.Errorf("the artifact %q has a name that is not UTF-8: rename it", e.Path)
	case e.Path != path.Clean(e.Path) || e.Path == "." || leaves(e.Path) || strings.ContainsRune(e.Path+e.Target, 0):
		return fmt.Errorf("the artifact %q is not plainly inside its folder", e.Path)
	case e.Kind == Link && !staysInside(e.Path, e.Target):
		return fmt.Errorf("the artifact %q is a link to %q, which is not plainly inside the folder: copy the file, or make a relative link", e.Path, e.Target)
	case !e.IsFile() && (e.Size != 0 || e.Kind != Link && e.Kind != Folder) || e.Size < 0 || e.Size > blob.MaxFileBytes:
		return fmt.Errorf("the artifact %q has an unknown kind or an impossible size", e.Path)
	}
	return nil
}

// leaves reports whether a clean path leads out of the folder that it starts from.
func leaves(name string) bool {
	return path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../")
}

// staysInside lets .. only lead a target. After a name, which may be another link, it
// would climb from a place that the text does not show.
func staysInside(link, target string) bool {
	descended := false
	for part := range strings.SplitSeq(target, "/") {
		if part == ".." && descended {
			return false
		}
		descended = descended || part != ".." && part != "." && part != ""
	}
	return target != "" && !path.IsAbs(target) && !leaves(path.Join(path.Dir(link), target))
}

// Manifest lists entries in order of path, so those in a folder stand together, and so
// do their bytes.
type Manifest []Entry

// Check refuses a manifest that is not safe to unpack, or is past a limit.
func (m Manifest) Check() error {
	if len(m) > spec.MaxArtifactFiles {
		return errTooMany
	}
	for i := range m {
		if err := m[i].check(); err != nil {
			return err
		}
		if i > 0 && m[i-1].Path >= m[i].Path {
			return fmt.Errorf("the artifact %q is listed twice, or out of order", m[i].Path)
		}
	}
	folders, previous := 0, ""
	for i := range m {
		for folder := range newFolders(previous, m[i].Path) {
			if m.find(folder) != nil {
				return fmt.Errorf("the artifact %q lies below %q, which is listed as something else", m[i].Path, folder)
			}
			if folders++; folders > maxFolders {
				return errors.New("the artifacts have too many folders: pack them into an archive")
			}
		}
		previous = m[i].Path
	}
	return nil
}

// newFolders yields, from the top, the folders above name that are not above previous.
func newFolders(previous, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !strings.HasPrefix(previous, name[:i+1]) && !yield(name[:i]) {
				return
			}
		}
	}
}

// Totals returns the number of files, and of their bytes.
func (m Manifest) Totals() (files int, bytes int64) {
	for i := range m {
		if m[i].IsFile() {
			files, bytes = files+1, bytes+m[i].Size
		}
	}
	return files, bytes
}
