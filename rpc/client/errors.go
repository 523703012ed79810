package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/titan/titan/spec"
)

var (
	// ErrUnreachable means that no server answered, or none that has a
	// majority. In the second case the error also holds the server's
	// *spec.Error, whose code is spec.CodeUnavailable.
	ErrUnreachable = errors.New("no cluster reachable")
	// ErrUnknownOutcome means that a write may or may not have taken effect.
	// Submitting a run again under the same id is safe either way.
	ErrUnknownOutcome = errors.New("outcome unknown: the request may yet take effect")
)

// Code returns the kind of refusal that err holds, or "" if it holds none.
func Code(err error) spec.Code {
	if refusal, ok := errors.AsType[*spec.Error](err); ok {
		return refusal.Code
	}
	return ""
}

// finalError marks a failure that another try cannot mend.
type finalError struct{ error }

// misdirectedError marks an address that is not, or not provably, a Titan
// server. Another address may be right, but waiting will not help this one.
type misdirectedError struct{ error }

func (e misdirectedError) Unwrap() error { return e.error }

// readRefusal turns an answer other than 2xx into an error.
func readRefusal(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, spec.MaxRequestBytes))
	if err != nil {
		return err
	}
	refusal := &spec.Error{}
	if json.Unmarshal(body, refusal) == nil && refusal.Code != "" {
		if refusal.Code == spec.CodeUnavailable {
			return refusal
		}
		return finalError{refusal}
	}
	err = fmt.Errorf("answered %s: %.200q", response.Status, strings.TrimSpace(string(body)))
	if response.StatusCode >= http.StatusInternalServerError {
		return err
	}
	return misdirectedError{err}
}
