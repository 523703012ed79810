package bundle

import (
	"bytes"
	"io"
	"path"
	"slices"

	"github.com/titan/titan/spec"
)

// Contents is what a bundle holds, less the bytes of its files.
type Contents struct {
	entries tree
	// folders also has those that a deep path makes and the archive does not list.
	folders map[string]bool
	lines   firstLines
	// packed, stream and unpacked are the sizes of the archive, of its tar stream and
	// of its files.
	packed, stream, unpacked int64
	nameBytes                int
}

func newContents() *Contents {
	return &Contents{entries: tree{}, folders: map[string]bool{".": true}, lines: firstLines{byFile: map[string][]byte{}, links: tree{}}}
}

// add notes an entry, unless it passes a limit. It needs none of the entry's bytes.
func (c *Contents) add(e entry, l limits) error {
	if _, ok := c.entries[e.name]; ok {
		return invalid("the bundle holds %s twice", e.name)
	}
	if e.size > l.unpacked-c.unpacked {
		return tooLarge("the bundle unpacks to over the limit of %s", sizeText(l.unpacked))
	}
	c.unpacked += e.size
	c.entries[e.name] = e
	for dir := path.Dir(e.name); !c.folders[dir]; dir = path.Dir(dir) {
		c.folders[dir] = true
	}
	if len(c.entries) > l.entries || len(c.folders) > l.entries {
		return tooLarge("the bundle holds over the limit of %d files", l.entries)
	}
	return nil
}

// addHead notes how an entry that was added begins.
func (c *Contents) addHead(e entry, head []byte) error {
	if c.nameBytes += len(e.name) + len(e.target) + c.lines.add(e, head); c.nameBytes > maxNameBytes {
		return tooLarge("the bundle's paths, with the first lines of its scripts, are over the limit of %s", sizeText(maxNameBytes))
	}
	return nil
}

// Files returns the sorted paths of the files and links.
func (c *Contents) Files() []string {
	var names []string
	for name, e := range c.entries {
		if !e.mode.IsDir() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Large reports whether the bundle passes a limit of List and Unpack.
func (c *Contents) Large() bool {
	return c.packed > small.packed || c.stream >= small.stream() || c.unpacked > small.unpacked ||
		max(len(c.entries), len(c.folders)) > small.entries
}

// Warnings is like the function of that name.
func (c *Contents) Warnings(w *spec.Workflow) []spec.Problem { return c.lines.warnings(scripts(w)) }

// WriteOutline writes a bundle that has the same Files and Warnings, and of each file
// at most its first line.
func (c *Contents) WriteOutline(out io.Writer) error {
	outline := tree{}
	for name, e := range c.entries {
		if e.size = int64(len(c.lines.byFile[name])); !e.mode.IsDir() {
			outline[name] = e
		}
	}
	_, err := outline.write(out, large, func(name string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(c.lines.byFile[name])), nil
	})
	return err
}
