package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/spec"
)

// named is the JSON result of a command whose route answers with nothing.
type named struct {
	Name string `json:"name"`
}

func (s *shell) printJSON(value any) error { return writeJSON(s.stdout, value) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (s *shell) printYAML(encode func() ([]byte, error)) error {
	data, err := encode()
	if err == nil {
		_, err = s.stdout.Write(data)
	}
	return err
}

// result prints value with --json, and otherwise one line.
func (s *shell) result(value any, format string, args ...any) error {
	if s.json {
		return s.printJSON(value)
	}
	_, err := fmt.Fprintln(s.stdout, display.Line(fmt.Sprintf(format, args...)))
	return err
}

func (s *shell) warn(warnings []spec.Problem) {
	for _, w := range warnings {
		s.screen.Notef("warning: %s", w)
	}
}

// warnLines prints each line of a server's warning, which may be empty.
func (s *shell) warnLines(warning string) {
	for line := range strings.Lines(warning) {
		s.screen.Notef("warning: %s", strings.TrimSpace(line))
	}
}
