package spec

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestARequestAndAScheduleStartByTheSameRules(t *testing.T) {
	text := func(size int) string { return `"` + strings.Repeat("a", size-2) + `"` }
	for name, c := range map[string]struct {
		workflow, payload, correlation string
		code                           Code
		says                           string
	}{
		"the least":              {workflow: "w"},
		"the most":               {workflow: "w", payload: text(MaxValueBytes), correlation: strings.Repeat("c", MaxKeyLength)},
		"blanks past the limit":  {workflow: "w", payload: text(MaxValueBytes) + "  \n"},
		"no workflow":            {code: CodeInvalid, says: "the workflow name is empty"},
		"broken payload":         {workflow: "w", payload: "{", code: CodeInvalid, says: "the payload is not JSON"},
		"large payload":          {workflow: "w", payload: text(MaxValueBytes + 1), code: CodeTooLarge, says: "the payload has 65537 bytes"},
		"long correlation id":    {workflow: "w", correlation: strings.Repeat("c", MaxKeyLength+1), code: CodeTooLarge, says: "the correlation id has 513 bytes"},
		"NUL in correlation id":  {workflow: "w", correlation: "a\x00", code: CodeInvalid, says: "NUL"},
		"bytes that are no text": {workflow: "w", correlation: "\xff", code: CodeInvalid, says: "UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error, code Code) {
				t.Helper()
				refusal, refused := errors.AsType[*Error](err)
				if c.code == "" && err != nil || c.code != "" && (!refused || refusal.Code != code || !strings.Contains(err.Error(), c.says)) {
					t.Errorf("got %#v, want %q with %q", err, code, c.says)
				}
			}
			start := Start{Workflow: c.workflow, Payload: json.RawMessage(c.payload), CorrelationID: c.correlation}
			check(start.Validate(), c.code)
			schedule := Schedule{Name: "s", Cron: "@daily", Action: Action{
				Start: &StartAction{Workflow: start.Workflow, Payload: start.Payload, CorrelationID: start.CorrelationID},
			}}
			_, err := schedule.Validate()
			check(err, CodeInvalid)
		})
	}
	for says, start := range map[string]*Start{
		"the run name": {Workflow: "w", ID: "nightly@1"}, "the tenant name": {Workflow: "w", Tenant: "a b"}, "there is no start": nil,
	} {
		if err := start.Validate(); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
