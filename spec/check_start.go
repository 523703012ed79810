package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Validate checks all of a start that can be checked without its workflow, which
// declares the params. Tenant and ID may be empty. The error is an *Error.
func (s *Start) Validate() error {
	if s == nil {
		return Errorf(CodeInvalid, "there is no start")
	}
	if s.Tenant != "" {
		if err := CheckName("tenant", s.Tenant); err != nil {
			return err
		}
	}
	if s.ID != "" {
		if err := CheckName("run", s.ID); err != nil {
			return err
		}
	}
	if faults := startFaults(s.Workflow, s.Payload, s.CorrelationID); len(faults) > 0 {
		return &Error{Code: faults[0].code, Message: faults[0].message}
	}
	return CheckLabels(s.Labels)
}

type startFault struct {
	field   string
	code    Code
	message string
}

// startFaults holds the rules for starting a named workflow, whether a request,
// a message or a schedule does it.
func startFaults(workflow string, payload json.RawMessage, correlationID string) (faults []startFault) {
	fail := func(field string, code Code, format string, args ...any) {
		faults = append(faults, startFault{field, code, fmt.Sprintf(format, args...)})
	}
	if fault := nameFault(workflow); fault != "" {
		fail("workflow", CodeInvalid, "the workflow name %s", fault)
	}
	if len(payload) > 0 {
		// A run keeps its payload compact, so blanks do not count.
		var compact bytes.Buffer
		if err := json.Compact(&compact, payload); err != nil {
			fail("payload", CodeInvalid, "the payload is not JSON: %v", err)
		} else if compact.Len() > MaxValueBytes {
			fail("payload", CodeTooLarge, "the payload has %d bytes, and the limit is %d", compact.Len(), MaxValueBytes)
		}
	}
	// The correlation id is a key of an index.
	if fault := textFault(correlationID, MaxKeyLength); fault != "" {
		code := CodeInvalid
		if len(correlationID) > MaxKeyLength {
			code = CodeTooLarge
		}
		fail("correlation_id", code, "the correlation id %s", fault)
	}
	return faults
}
