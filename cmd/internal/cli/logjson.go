package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// logJSON writes {"output": ..., "complete": ...} as the output arrives, since a
// log can be larger than memory. It writes nothing before the first output.
type logJSON struct {
	w      io.Writer
	opened bool
	// held is the start of a character whose end is in the next write.
	held    []byte
	encoded bytes.Buffer
}

func (l *logJSON) Write(data []byte) (int, error) {
	l.held = append(l.held, data...)
	end := len(l.held)
	for i := max(0, end-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRune(l.held[i:]) {
			end = i
		}
	}
	return len(data), l.emit(end)
}

func (l *logJSON) emit(end int) error {
	if end == 0 {
		return nil
	}
	if err := l.open(); err != nil {
		return err
	}
	l.encoded.Reset()
	encoder := json.NewEncoder(&l.encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(string(l.held[:end])); err != nil {
		return err
	}
	l.held = append(l.held[:0], l.held[end:]...)
	_, err := l.w.Write(l.encoded.Bytes()[len(`"`) : l.encoded.Len()-len("\"\n")])
	return err
}

func (l *logJSON) open() (err error) {
	if !l.opened {
		l.opened = true
		_, err = io.WriteString(l.w, "{\n  \"output\": \"")
	}
	return err
}

func (l *logJSON) close(complete bool) error {
	if err := l.open(); err != nil {
		return err
	}
	if err := l.emit(len(l.held)); err != nil {
		return err
	}
	_, err := fmt.Fprintf(l.w, "\",\n  \"complete\": %t\n}\n", complete)
	return err
}
