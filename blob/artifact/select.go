package artifact

import (
	"path"
	"slices"
	"strings"
)

// maxLinks is how many links one path may pass through, as on Linux.
const maxLinks = 40

// From returns the entries whose paths are not before name.
func (m Manifest) From(name string) Manifest {
	i, _ := slices.BinarySearchFunc(m, name, func(e Entry, name string) int { return strings.Compare(e.Path, name) })
	return m[i:]
}

func (m Manifest) find(name string) *Entry {
	if rest := m.From(name); len(rest) > 0 && rest[0].Path == name {
		return &rest[0]
	}
	return nil
}

// At returns the entry with a clean path, or else those below it. It follows no link.
func (m Manifest) At(name string) Manifest {
	switch {
	case name == ".":
		return m
	case m.find(name) != nil:
		return m.From(name)[:1]
	}
	below := m.From(name + "/")
	return below[:len(below)-len(below.From(name+"0"))] // 0 is the byte after the slash
}

// Resolve returns where a clean path leads, and whether there is anything.
func (m Manifest) Resolve(name string) (target string, found bool) {
	return m.resolve(name, func(*Entry) {})
}

func (m Manifest) resolve(name string, passed func(*Entry)) (string, bool) {
	for range maxLinks + 1 {
		link := m.firstLink(name)
		if link == nil {
			return name, name == "." || len(m.At(name)) > 0
		}
		passed(link)
		name = path.Join(path.Dir(link.Path), link.Target, name[len(link.Path):])
	}
	return name, false
}

func (m Manifest) firstLink(name string) *Entry {
	for i := range len(name) + 1 {
		if i == len(name) || name[i] == '/' {
			if e := m.find(name[:i]); e != nil && e.Kind == Link {
				return e
			}
		}
	}
	return nil
}

// Select returns what is at a clean path, with all that its links need to work, and
// whether the path leads to anything.
func (m Manifest) Select(name string) (Manifest, bool) {
	if _, found := m.Resolve(name); !found || name == "." {
		return m.At(name), found
	}
	chosen, targets := map[*Entry]bool{}, map[string]bool{}
	for pending := []string{name}; len(pending) > 0; pending = pending[1:] {
		target, found := m.resolve(pending[0], func(link *Entry) { chosen[link] = true })
		if !found || targets[target] {
			continue
		}
		targets[target] = true
		entries := m.At(target)
		for i := range entries {
			if e := &entries[i]; !chosen[e] {
				chosen[e] = true
				if e.Kind == Link {
					pending = append(pending, e.Path)
				}
			}
		}
	}
	selected := make(Manifest, 0, len(chosen))
	for i := range m {
		if chosen[&m[i]] {
			selected = append(selected, m[i])
		}
	}
	return selected, true
}
