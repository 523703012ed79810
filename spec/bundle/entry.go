package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path"
	"strings"

	"github.com/titan/titan/spec"
)

// The gzip comment names the format. An archive without one, as tar writes it,
// is of the first.
const (
	formatPrefix = "titan bundle "
	format       = formatPrefix + "1"
)

// Hash returns the name of a bundle: its SHA-256 in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// entry is a file, a folder or a link.
type entry struct {
	name   string
	mode   fs.FileMode
	size   int64
	target string
}

func (e entry) isLink() bool { return e.mode&fs.ModeSymlink != 0 }

func (e entry) permissions() fs.FileMode {
	if !e.mode.IsRegular() || e.mode&0o111 != 0 {
		return 0o755
	}
	return 0o644
}

// check refuses an entry that could reach outside the workspace. A link's
// target must be clean, so that .. only leads: after another link, .. would
// climb from a place that the path does not show.
func (e entry) check() error {
	if len(e.name) > maxPathBytes || len(e.target) > maxPathBytes {
		return invalid("the path %.60q... is over the limit of %d bytes", e.name, maxPathBytes)
	}
	if !isInside(e.name) || e.name == "." {
		return invalid("the path %q is not inside the workspace", e.name)
	}
	if e.isLink() && (path.IsAbs(e.target) || e.target != path.Clean(e.target) || !isInside(path.Join(path.Dir(e.name), e.target))) {
		return invalid("the link %s points to %s, which is not plainly inside the shipped folder: copy the file in, or list the link in %s",
			e.name, e.target, ignoreFile)
	}
	return nil
}

// isInside reports whether a clean path stays below the folder it starts from.
func isInside(name string) bool {
	return !path.IsAbs(name) && name != ".." && !strings.HasPrefix(name, "../") && !strings.ContainsRune(name, 0)
}

// tree holds entries by name.
type tree map[string]entry

// blocker returns the entry above name that is not a folder, if there is one.
func (t tree) blocker(name string) (entry, bool) {
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if above, ok := t[name[:i]]; ok && !above.mode.IsDir() {
			return above, true
		}
	}
	return entry{}, false
}

func (t tree) checkNesting() error {
	for name := range t {
		if above, ok := t.blocker(name); ok {
			return invalid("%s lies below %s, which is not a folder", name, above.name)
		}
	}
	return nil
}

func invalid(format string, args ...any) error { return spec.Errorf(spec.CodeInvalid, format, args...) }

func tooLarge(format string, args ...any) error {
	return spec.Errorf(spec.CodeTooLarge, format, args...)
}
