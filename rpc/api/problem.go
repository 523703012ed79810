package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/titan/titan/spec"
)

const problemType = "application/problem+json"

// codeInternal marks a fault of the server itself.
const codeInternal spec.Code = "internal"

var statusOfCode = map[spec.Code]int{
	spec.CodeInvalid:         http.StatusBadRequest,
	spec.CodeUnauthenticated: http.StatusUnauthorized,
	spec.CodeForbidden:       http.StatusForbidden,
	spec.CodeNotFound:        http.StatusNotFound,
	spec.CodeConflict:        http.StatusConflict,
	spec.CodeTooLarge:        http.StatusRequestEntityTooLarge,
	spec.CodeFull:            http.StatusTooManyRequests,
	spec.CodeUnavailable:     http.StatusServiceUnavailable,
}

// refusal is a spec.Error in the form of RFC 9457.
type refusal struct {
	Title    string         `json:"title"`
	Status   int            `json:"status"`
	Code     spec.Code      `json:"code"`
	Detail   string         `json:"detail"`
	Problems []spec.Problem `json:"problems,omitempty"`
}

func (r *refusal) Error() string             { return r.Detail }
func (r *refusal) GetStatus() int            { return r.Status }
func (r *refusal) ContentType(string) string { return problemType }

// GetHeaders returns the headers that HTTP asks of the status.
func (r *refusal) GetHeaders() http.Header {
	switch r.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

// A package variable is huma's only hook for the errors that it makes itself,
// which here are all about parameters.
func init() {
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		if status >= http.StatusInternalServerError {
			return newProblem(status, codeInternal, message)
		}
		faults := make([]string, len(errs))
		for i, err := range errs {
			// Huma gives the form of a time as a layout of Go's.
			faults[i] = strings.Replace(err.Error(), "for format "+time.RFC3339, "where one such as 2026-03-01T08:00:00Z belongs", 1)
		}
		return newProblem(http.StatusBadRequest, spec.CodeInvalid, "bad parameter: "+strings.Join(faults, "; "))
	}
}

func newProblem(status int, code spec.Code, detail string) *refusal {
	return &refusal{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func problemOf(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if e, ok := errors.AsType[*spec.Error](err); ok && statusOfCode[e.Code] != 0 {
		r := newProblem(statusOfCode[e.Code], e.Code, e.Message)
		r.Problems = e.Problems
		return r
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return newProblem(http.StatusServiceUnavailable, spec.CodeUnavailable, "the request was interrupted: try again")
	}
	return newProblem(http.StatusInternalServerError, codeInternal, err.Error())
}

func writeProblem(w http.ResponseWriter, err error) {
	r := problemOf(err)
	for name, values := range r.GetHeaders() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(r) // the caller may have gone
}

func invalid(format string, args ...any) error {
	return spec.Errorf(spec.CodeInvalid, format, args...)
}

func forbidden(format string, args ...any) error {
	return spec.Errorf(spec.CodeForbidden, format, args...)
}

func unavailable(format string, args ...any) error {
	return spec.Errorf(spec.CodeUnavailable, format, args...)
}
