package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/titan/titan/spec/internal/textfile"
)

const ignoreFile = ".titanignore"

// ignoreRule is a line of the ignore file, which has the syntax of .gitignore.
type ignoreRule struct {
	glob        string
	keep        bool
	foldersOnly bool
}

type ignoreRules []ignoreRule

// Braces are literal in an ignore file, and alternatives to doublestar.
var escapeBraces = strings.NewReplacer("{", `\{`, "}", `\}`)

func readIgnoreRules(folder fs.FS) (ignoreRules, error) {
	data, err := fs.ReadFile(folder, ignoreFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", ignoreFile, err)
	}
	var rules ignoreRules
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		rule.glob, rule.keep = strings.CutPrefix(line, "!")
		rule.glob, rule.foldersOnly = strings.CutSuffix(rule.glob, "/")
		if !strings.Contains(rule.glob, "/") {
			rule.glob = "**/" + rule.glob
		}
		if strings.HasSuffix(rule.glob, "/**") {
			rule.glob += "/*" // what is in the folder, not the folder itself
		}
		rule.glob = escapeBraces.Replace(strings.TrimPrefix(strings.TrimPrefix(rule.glob, "./"), "/"))
		if !doublestar.ValidatePattern(rule.glob) || strings.ContainsRune(line, 0) {
			return nil, invalid("%s:%d: %.60q is not a valid pattern", ignoreFile, i+1, line)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// ignores reports what the last rule to match says.
func (rules ignoreRules) ignores(name string, isFolder bool) bool {
	ignored := false
	for _, rule := range rules {
		if (isFolder || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.glob, name) {
			ignored = !rule.keep
		}
	}
	return ignored
}
