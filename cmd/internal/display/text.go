package display

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/titan/titan/spec"
)

// Line returns text as one line, with each character that a terminal would
// obey written as an escape such as \x1b.
func Line(text string) string {
	return escape(text, "")
}

// Lines is Line for text that keeps its line breaks and tabs.
func Lines(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}

var colourSequence = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// Output is Lines for what a job printed. Colours are dropped instead of
// spelled out, and a progress bar leaves only its last state.
func Output(text string) string {
	lines := strings.Split(colourSequence.ReplaceAllString(text, ""), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = escape(line[strings.LastIndexByte(line, '\r')+1:], "\t")
	}
	return strings.Join(lines, "\n")
}

func escape(text, keep string) string {
	var out strings.Builder
	for _, r := range text { // a byte that is not UTF-8 becomes U+FFFD
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Shorten cuts text to at most limit characters.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s...", limit-3, text)
}

// Time returns an instant in UTC, or "" for the zero time.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// Span returns the time from start to end, or to now if end is zero, to about
// three digits.
func Span(start, end time.Time) string {
	if end.IsZero() {
		end = time.Now()
	}
	return rounded(max(end.Sub(start), 0))
}

func rounded(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return spec.Duration(d.Round(time.Second)).String()
}

// Count returns "1 job" or "2 jobs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command returns arguments as they would be typed at a shell.
func Command(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
