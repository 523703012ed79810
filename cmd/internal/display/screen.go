package display

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Screen orders what several goroutines print. On a terminal it also keeps a
// footer, which is drawn again below whatever is printed.
type Screen struct {
	mu           sync.Mutex
	stderr       io.Writer
	live, colour bool
	footer       []string
	// midLine is set while a job's output has left the terminal's cursor inside a line.
	midLine bool
}

// NewScreen returns a screen that draws on stderr.
func NewScreen(stderr io.Writer) *Screen {
	live := IsTerminal(stderr) && os.Getenv("TERM") != "dumb"
	return &Screen{stderr: stderr, live: live, colour: live && os.Getenv("NO_COLOR") == ""}
}

// Plain turns the footer off, for output that does not come in whole lines.
func (s *Screen) Plain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = false
}

// Live reports whether a footer is drawn.
func (s *Screen) Live() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live
}

// Notef prints a line of progress or advice.
func (s *Screen) Notef(format string, args ...any) {
	s.print(Lines(fmt.Sprintf(format, args...)) + "\n")
}

func (s *Screen) print(text string) {
	_, _ = io.WriteString(above{s, s.stderr, true}, text) // a run does not fail for want of a stderr
}

// Above returns a writer whose lines go to w, above the footer.
func (s *Screen) Above(w io.Writer) io.Writer { return above{s, w, false} }

type above struct {
	screen *Screen
	w      io.Writer
	// note starts on a line of its own.
	note bool
}

func (a above) Write(data []byte) (int, error) {
	s := a.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.footer) > 0 {
		fmt.Fprint(s.stderr, s.erase())
		defer func() { fmt.Fprint(s.stderr, s.draw()) }()
	}
	if a.note && s.midLine {
		fmt.Fprintln(s.stderr)
	}
	if len(data) > 0 {
		s.midLine = data[len(data)-1] != '\n' && IsTerminal(a.w)
	}
	return a.w.Write(data)
}

// setFooter replaces the footer. Lines that the terminal has no room for are
// dropped from its top, since what has scrolled away cannot be erased.
func (s *Screen) setFooter(lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.live {
		return
	}
	if file, ok := s.stderr.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && height > 1 {
			lines = lines[max(len(lines)-height+1, 0):]
			for i, line := range lines {
				lines[i] = clip(line, width)
			}
		}
	}
	erase := s.erase()
	s.footer = lines
	fmt.Fprint(s.stderr, erase+s.draw())
}

// clip drops the characters past width, and keeps every colour sequence.
func clip(line string, width int) string {
	inSequence := false
	return strings.Map(func(r rune) rune {
		if inSequence || r == '\x1b' {
			inSequence = r != 'm'
		} else if width--; width < 0 {
			return -1
		}
		return r
	}, line)
}

func (s *Screen) erase() string {
	if len(s.footer) == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", len(s.footer))
}

// draw turns wrapping off meanwhile, so that a line takes one row even if its
// characters are wide.
func (s *Screen) draw() string {
	if len(s.footer) == 0 {
		return ""
	}
	return "\x1b[?7l" + strings.Join(s.footer, "\n") + "\n\x1b[?7h"
}

func (s *Screen) paint(code, text string) string {
	if !s.colour || code == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Labelled writes a job's output as whole lines that start with a label.
type Labelled struct {
	w       io.Writer
	label   string
	clean   bool
	partial []byte
}

// NewLabelled returns a writer to w. With clean, lines pass through Output.
func NewLabelled(w io.Writer, label string, clean bool) *Labelled {
	return &Labelled{w: w, label: Line(label) + " | ", clean: clean}
}

// Write holds back an unfinished line, unless that has grown long.
func (l *Labelled) Write(data []byte) (int, error) {
	const longLine = 64 << 10
	l.partial = append(l.partial, data...)
	end := bytes.LastIndexByte(l.partial, '\n') + 1
	if len(l.partial)-end > longLine {
		end = len(l.partial)
	}
	return len(data), l.emit(end)
}

// Flush writes the unfinished line.
func (l *Labelled) Flush() error { return l.emit(len(l.partial)) }

func (l *Labelled) emit(end int) error {
	if end == 0 {
		return nil
	}
	text := strings.TrimSuffix(string(l.partial[:end]), "\n")
	l.partial = append(l.partial[:0], l.partial[end:]...)
	if l.clean {
		text = Output(text)
	}
	_, err := io.WriteString(l.w, l.label+strings.ReplaceAll(text, "\n", "\n"+l.label)+"\n")
	return err
}
