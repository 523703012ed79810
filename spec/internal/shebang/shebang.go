// Package shebang reads the #! line of a script, for the warnings about one
// that Titan does not obey.
package shebang

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	systemFolders = []string{"/bin", "/usr/bin", "/usr/local/bin"}
	setOptions    = regexp.MustCompile(`^(-[aefuvxCE]+|-[aefuvxCE]*o \w+)( (-[aefuvxCE]+|-[aefuvxCE]*o \w+))*$`)
)

// Parse returns the #! line that starts a script, and the command that it asks
// for. That is given as it would be typed: without env, and without the folder
// of a program that is the system's.
func Parse(script string) (line, command string, found bool) {
	line = strings.TrimPrefix(script, "\ufeff")
	if !strings.HasPrefix(line, "#!") {
		return "", "", false
	}
	if end := strings.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	words := strings.Fields(line[2:])
	if len(words) > 1 && path.Base(words[0]) == "env" {
		if words = words[1:]; words[0] == "-S" {
			words = words[1:]
		}
	}
	if len(words) == 0 {
		return "", "", false
	}
	if slices.Contains(systemFolders, path.Dir(words[0])) {
		words[0] = path.Base(words[0])
	}
	return strings.TrimSpace(line), strings.Join(words, " "), true
}

// CanSet reports whether a shell's set command takes these options.
func CanSet(options string) bool { return setOptions.MatchString(options) }
