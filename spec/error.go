package spec

import "fmt"

// Error is a refusal. The HTTP API sends it as problem+json.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"detail"`
	// Problems lists every fault of an invalid definition.
	Problems []Problem `json:"problems,omitempty"`
}

// Errorf returns an *Error with the given code.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message, and each problem on a line of its own.
func (e *Error) Error() string {
	text := e.Message
	for _, p := range e.Problems {
		text += "\n" + p.String()
	}
	return text
}

// Code is the kind of a refusal.
type Code string

// The kinds of refusal. After any but CodeUnavailable nothing has changed.
const (
	CodeInvalid         Code = "invalid"
	CodeUnauthenticated Code = "unauthenticated"
	CodeForbidden       Code = "forbidden"
	CodeNotFound        Code = "not_found"
	CodeConflict        Code = "conflict"
	CodeTooLarge        Code = "too_large"
	CodeFull            Code = "full"
	CodeUnavailable     Code = "unavailable"
)

// Problem is one fault of a definition, or one warning about it.
type Problem struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Message says what is wrong and the likely fix.
	Message string `json:"message"`
}

// String returns the problem as FILE:LINE: MESSAGE, less what is unknown.
func (p Problem) String() string {
	switch {
	case p.File != "" && p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	case p.File != "":
		return p.File + ": " + p.Message
	case p.Line > 0:
		return fmt.Sprintf("line %d: %s", p.Line, p.Message)
	}
	return p.Message
}
