package intake

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/titan/titan/rpc/internal/firing"
	"github.com/titan/titan/rpc/internal/jsonbody"
	"github.com/titan/titan/scheduler/action"
	"github.com/titan/titan/spec"
)

func invalid(format string, args ...any) error { return spec.Errorf(spec.CodeInvalid, format, args...) }

// decode reads a start message, completes it from its headers, and checks that
// the connection may name its tenant.
func decode(c spec.Connection, message *nats.Msg) (spec.Start, error) {
	var start spec.Start
	if len(message.Data) > spec.MaxRequestBytes {
		return start, spec.Errorf(spec.CodeTooLarge, "the message is over the limit of %d MiB", spec.MaxRequestBytes>>20)
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(bytes.TrimPrefix(message.Data, []byte("\ufeff"))),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := json.UnmarshalDecode(decoder, &start,
		json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true), json.WithUnmarshalers(jsonbody.AsSpelled))
	if err != nil {
		return start, jsonbody.Explain("message", err)
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return start, invalid("the message goes on after its JSON object")
	}

	// A schedule writes the body but not the headers. Without this check it could
	// start runs in any tenant that shares its connection.
	sender := message.Header.Get(action.HeaderTenant)
	start.Tenant = cmp.Or(start.Tenant, sender, spec.DefaultTenant)
	if err := start.Validate(); err != nil {
		return start, err
	}
	if sender != "" && sender != start.Tenant {
		return start, spec.Errorf(spec.CodeForbidden, "a firing of tenant %.128s cannot start a run in tenant %s", sender, start.Tenant)
	}
	if !slices.Contains(c.Tenants, start.Tenant) && !slices.Contains(c.Tenants, "*") {
		return start, spec.Errorf(spec.CodeForbidden, "connection %s is not granted to tenant %s", c.Name, start.Tenant)
	}

	if text := message.Header.Get(action.HeaderScheduledAt); text != "" && start.At.IsZero() {
		if start.At, err = time.Parse(time.RFC3339, text); err != nil {
			return start, invalid("the header %s is not an RFC 3339 time", action.HeaderScheduledAt)
		}
	}
	if start.ID != "" {
		return start, nil
	}
	// An id made up here would start a second run when a message is sent again.
	if start.ID = message.Header.Get(action.HeaderFiringID); start.ID == "" {
		return start, invalid("the message needs an id, or a %s header, so that sending it again starts no second run", action.HeaderFiringID)
	}
	return start, firing.CheckID(start.ID)
}
