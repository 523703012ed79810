package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// IsZero reports whether there is no command.
func (c Command) IsZero() bool { return c.Shell == "" && len(c.Argv) == 0 }

// MarshalJSON writes a string for a shell command and a list otherwise.
func (c Command) MarshalJSON() ([]byte, error) {
	switch {
	case len(c.Argv) == 0:
		return json.Marshal(c.Shell)
	case c.Shell != "":
		return nil, errors.New("a command has both Shell and Argv")
	}
	return json.Marshal(c.Argv)
}

// UnmarshalJSON reads a string or a list.
func (c *Command) UnmarshalJSON(data []byte) (err error) {
	switch {
	case isJSONNull(data):
	case bytes.HasPrefix(data, []byte(`"`)):
		*c = Command{}
		c.Shell, err = jsonText(data)
	case bytes.HasPrefix(data, []byte("[")):
		*c = Command{}
		c.Argv, err = jsonTexts(data)
	default:
		err = errors.New("command must be a string or a list")
	}
	return err
}

type eachRange struct {
	Range *int `json:"range"`
}

// MarshalJSON writes a string, {"range": N} or a list.
func (e Each) MarshalJSON() ([]byte, error) {
	switch {
	case e.From != "":
		return json.Marshal(e.From)
	case e.Range != 0:
		return json.Marshal(eachRange{&e.Range})
	case e.Items == nil:
		return []byte("[]"), nil
	}
	return json.Marshal(e.Items)
}

// UnmarshalJSON reads a string, {"range": N} or a list. An item that is not a
// string becomes its JSON text.
func (e *Each) UnmarshalJSON(data []byte) (err error) {
	if isJSONNull(data) {
		return nil
	}
	*e = Each{}
	switch {
	case bytes.HasPrefix(data, []byte("[")):
		e.Items, err = jsonTexts(data)
		return err
	case bytes.HasPrefix(data, []byte(`"`)):
		if e.From, err = jsonText(data); e.From != "" {
			return err
		}
	default:
		var r eachRange
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if decoder.Decode(&r) == nil && r.Range != nil {
			e.Range = *r.Range
			return nil
		}
	}
	return errors.New(`each must be a list, {"range": N} or "JOB.KEY"`)
}

// String returns the number, or "unlimited".
func (l Losses) String() string {
	if l == UnlimitedLosses {
		return "unlimited"
	}
	return strconv.Itoa(int(l))
}

// MarshalJSON writes a number, or "unlimited".
func (l Losses) MarshalJSON() ([]byte, error) {
	if l == UnlimitedLosses {
		return json.Marshal(l.String())
	}
	return []byte(l.String()), nil
}

// UnmarshalJSON reads a number, or "unlimited".
func (l *Losses) UnmarshalJSON(data []byte) error {
	if isJSONNull(data) {
		return nil
	}
	text, err := jsonText(data)
	if err != nil {
		return err
	}
	if *l, err = parseLosses(text); err != nil {
		return fmt.Errorf("max_losses: %w", err)
	}
	return nil
}

func parseLosses(text string) (Losses, error) {
	if text == UnlimitedLosses.String() {
		return UnlimitedLosses, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf(`%.40q is neither a count nor "unlimited"`, text)
	}
	return Losses(n), nil
}

func isJSONNull(data []byte) bool { return string(data) == "null" }

// jsonText returns the value of a JSON string, and the compact spelling of any
// other JSON value.
func jsonText(data []byte) (string, error) {
	if len(data) < 2 || data[0] != '"' {
		var compact bytes.Buffer
		err := json.Compact(&compact, data)
		return compact.String(), err
	}
	// Most strings have no escapes, and a large run has one for every job.
	if bytes.IndexByte(data, '\\') < 0 && utf8.Valid(data) {
		return string(data[1 : len(data)-1]), nil
	}
	var text string
	err := json.Unmarshal(data, &text)
	return text, err
}

// jsonTexts returns the jsonText of each item of a JSON list.
func jsonTexts(data []byte) ([]string, error) {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil || len(items) == 0 {
		return nil, err
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = jsonText(item); err != nil {
			return nil, err
		}
	}
	return texts, nil
}
