// Package filepattern reads how a workflow names files: the patterns of a job's artifacts,
// and the JOB/PATH of an input. It is for Titan's own use, and may change in any release.
package filepattern

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// SplitInput reads JOB/PATH, and cleans the path. It reports false for all that can be
// read as JOB.KEY, in which a key may have a slash but no dot.
func SplitInput(source string) (job, name string, isFile bool) {
	job, name, isFile = strings.Cut(source, "/")
	if !isFile || strings.Contains(job, ".") && !strings.Contains(name, ".") {
		return "", "", false
	}
	return job, path.Clean(name), true
}

// IsGlob reports whether a pattern is more than a plain name.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[{\`) }

// CouldHold reports whether a clean path could be an artifact of a pattern, or a folder
// on the way to one. All that is in a folder which matches is an artifact too.
func CouldHold(pattern, name string) bool {
	if pattern = path.Clean(pattern); pattern == "." || name == "." {
		return true
	}
	for pattern != "" && name != "" {
		var wanted, got string
		wanted, pattern, _ = strings.Cut(pattern, "/")
		got, name, _ = strings.Cut(name, "/")
		// A part that is not valid alone is the start of braces that span a slash.
		if strings.Contains(wanted, "**") || !doublestar.ValidatePattern(wanted) {
			return true
		}
		if !doublestar.MatchUnvalidated(wanted, got) {
			return false
		}
	}
	return true
}
