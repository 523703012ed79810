package crontab

import (
	"cmp"
	"strings"

	"github.com/titan/titan/spec"
)

// feedInput pipes its first argument to a shell, the second, that runs the third.
const feedInput = `printf %s "$1" | "$2" -c "$3"`

func (m *importer) command(text string) spec.Command {
	shell := cmp.Or(m.env["SHELL"], "/bin/sh")
	command, input, hasInput := splitCommand(text)
	if strings.Contains(text, `\\`) {
		m.note(`each \\ in the command becomes \, as under Debian's cron; some other crons keep both`)
	}
	if strings.HasSuffix(text, `\`) {
		m.note("a backslash does not continue a line, here or under cron")
	}
	switch {
	case hasInput:
		m.note(`an unescaped %% ends the command and the rest is its input, as under cron; write \%% for a percent sign`)
		return spec.Command{Argv: []string{"/bin/sh", "-c", feedInput, "sh", input, shell, command}}
	case shell != "/bin/sh":
		return spec.Command{Argv: []string{shell, "-c", command}}
	}
	return spec.Command{Shell: command}
}

// splitCommand applies cron's rule that the first unescaped % starts the
// command's input, and each later one is a line break in it.
func splitCommand(text string) (command, input string, hasInput bool) {
	var part strings.Builder
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			if i++; text[i] != '%' && (text[i] != '\\' || hasInput) {
				part.WriteByte(c)
			}
			part.WriteByte(text[i])
		case c == '%' && hasInput:
			part.WriteByte('\n')
		case c == '%':
			command, hasInput = part.String(), true
			part.Reset()
		default:
			part.WriteByte(c)
		}
	}
	if !hasInput {
		return part.String(), "", false
	}
	if input = part.String(); input != "" && !strings.HasSuffix(input, "\n") {
		input += "\n"
	}
	return command, input, true
}
