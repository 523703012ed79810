package spec

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// maxBisectedBytes is the largest file that is parsed again to place an error.
const maxBisectedBytes = 256 << 10

var syntaxPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// syntaxFixes pairs a part of the parser's message with its usual remedy.
var syntaxFixes = [...][2]string{
	{"tab character", "indent with spaces"},
	{"cannot start any token", "indent with spaces, not tabs, and quote a value that starts with @, % or `"},
	{"mapping values are not allowed", `quote a value that holds ": ", or line this key up with those beside it`},
	{"alphabetic or numeric character", "quote a value that starts with * or &"},
	{"unknown anchor", "define the anchor above its use, or quote a value that starts with *"},
	{"unknown escape", "use single quotes around a backslash"},
	{"hexdecimal number", "use single quotes around a backslash"},
	{"expected key", "check the indentation, and quote the whole of a value that starts with a quote or a bracket"},
	{"expected '-' indicator", "line this up with the keys or items beside it"},
	{"expected ':'", "write KEY: VALUE, with a space after the colon"},
	{"expected ',' or", "close the bracket, or quote an item that holds brackets, braces or commas"},
	{"unexpected end of stream", "close the quote"},
	{"control characters", "remove the invisible character"},
}

// explainSyntax returns the line of a YAML error, and its message with the fix.
func explainSyntax(text []byte, err error) (int, string) {
	line, message := 0, err.Error()
	if match := syntaxPrefix.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	// The parser names the line where the enclosing block starts, or none. The
	// shortest start of the file that fails in the same way ends at the fault.
	if len(text) <= maxBisectedBytes {
		var ends []int
		end := 0
		for row := range bytes.Lines(text) {
			end += len(row)
			ends = append(ends, end)
		}
		line = 1 + sort.Search(len(ends)-1, func(i int) bool {
			_, again := yamlDocuments(text[:ends[i]])
			return again != nil && again.Error() == err.Error()
		})
	}
	return line, "not valid YAML: " + message + syntaxFix(text, message)
}

func syntaxFix(text []byte, message string) string {
	switch {
	case bytes.HasPrefix(text, []byte("```")):
		return ": remove the ``` lines around the file"
	case bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte(" // ")):
		return ": a comment starts with #, not //"
	case bytes.Contains(text, []byte(":\u00a0")) || bytes.Contains(text, []byte("\n\u00a0")):
		return ": replace the no-break spaces, which copying from a web page leaves, with plain ones"
	}
	for _, fix := range syntaxFixes {
		if strings.Contains(message, fix[0]) {
			return ": " + fix[1]
		}
	}
	return ""
}
