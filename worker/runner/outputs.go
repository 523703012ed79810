package runner

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/titan/titan/spec"
)

const severalLines = "a value must be on one line, or between a line key<<END and a line END"

var errOutputsTooLarge = fmt.Errorf("the outputs in TITAN_OUTPUT are over the limit of %d KiB", spec.MaxValueBytes>>10)

// emptyOutput matches a key that a person would choose, in lower, upper or camel
// case, with no value.
var emptyOutput = regexp.MustCompile(`^([a-z][a-z0-9]*|[A-Z][A-Z0-9]*|[A-Z]?[a-z]{2,}([A-Z][a-z]+)*(ID|URL)?\d*)=$`)

// parseOutputs reads lines of key=value, and blocks from key<<END to END as
// GitHub Actions does. It quotes no line in its errors, since one may hold a secret.
func parseOutputs(text string) ([]string, error) {
	if before, _, found := strings.Cut(text, "\x00"); found {
		return nil, fmt.Errorf("line %d of TITAN_OUTPUT holds a NUL byte; write the file as UTF-8", strings.Count(before, "\n")+1)
	}
	lines := strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n")
	values := map[string]string{}
	for i, previous := 0, ""; i < len(lines); i++ {
		number, line := i+1, strings.TrimRight(lines[i], "\r")
		if strings.TrimSpace(line) == "" {
			previous = ""
			continue
		}
		key, value, found := strings.Cut(line, "=")
		if name, _, block := strings.Cut(key, "<<"); block {
			delimiter := line[len(name)+len("<<"):]
			length := slices.IndexFunc(lines[number:], func(line string) bool { return strings.TrimRight(line, "\r") == delimiter })
			if delimiter == "" || length < 0 {
				return nil, fmt.Errorf("the value that begins on line %d of TITAN_OUTPUT does not end; key<<END needs a later line that is only END", number)
			}
			key, value, found = name, strings.TrimSuffix(strings.Join(lines[number:number+length], "\n"), "\r"), true
			i, line = number+length, ""
		}
		switch key = strings.TrimSpace(key); {
		case !found || key == "" || endsBase64(previous, line):
			return nil, fmt.Errorf("line %d of TITAN_OUTPUT is not key=value; %s", number, severalLines)
		case strings.Contains(key, "."):
			return nil, fmt.Errorf("the key on line %d of TITAN_OUTPUT has a dot, so that no input could name it", number)
		}
		values[key] = value
		_, previous, _ = strings.Cut(line, "=")
	}
	var outputs []string
	size := 0
	for _, key := range slices.Sorted(maps.Keys(values)) {
		outputs = append(outputs, key+"="+values[key])
		size += len(key) + 1 + len(values[key])
	}
	if size > spec.MaxValueBytes {
		return nil, errOutputsTooLarge
	}
	return outputs, nil
}

// endsBase64 reports whether a line is the rest of base64 that was wrapped after
// the previous value. Its padding makes it look like a key with little or no value.
func endsBase64(previous, line string) bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	if _, err := base64.StdEncoding.Strict().DecodeString(line); err != nil || line == "" {
		return false
	}
	// Zero bytes are spelled AAA, and no word is.
	if emptyOutput.MatchString(line) && !strings.Contains(line, "AAA") {
		return false
	}
	if _, data, isURL := strings.Cut(previous, ";base64,"); isURL {
		previous = data
	}
	if strings.Trim(previous, alphabet) != "" {
		return false
	}
	// The widths of base64(1), openssl and Ruby. A digest in hexadecimal can have one too.
	return len(previous) == 76 || (len(previous) == 64 || len(previous) == 60) &&
		(strings.Trim(previous, "0123456789abcdefABCDEF") != "" || strings.Trim(previous, "A") == "")
}
