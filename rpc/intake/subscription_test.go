package intake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/titan/titan/internal/testnats"
	"github.com/titan/titan/spec"
)

// ask sends a start message until someone answers, and returns the error code and the body.
func ask(t *testing.T, bus *testnats.Server, body string, header nats.Header) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		reply, err := bus.Conn.RequestMsg(&nats.Msg{Subject: Subject, Data: []byte(body), Header: header}, time.Minute)
		if err == nil {
			return strings.TrimSpace(reply.Header.Get("Nats-Service-Error-Code") + " " + string(reply.Data))
		}
		if !errors.Is(err, nats.ErrNoResponders) && bus.Conn.IsConnected() || time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestStartMessages(t *testing.T) {
	bus := testnats.Start(t)
	s := subscription{
		connection: spec.Connection{Name: "bus", URL: bus.URL, Tenants: []string{"default", "acme"}},
		logger:     slog.New(slog.DiscardHandler),
		start: func(_ context.Context, s spec.Start) (spec.Admission, error) {
			if s.Workflow == "missing" {
				return spec.Admission{}, spec.Errorf(spec.CodeNotFound, "no such\nworkflow")
			}
			return spec.Admission{ID: fmt.Sprint(s.Tenant, " ", s.ID, " ", s.At.Year(), " ", s.Params["A"], string(s.Payload))}, nil
		},
	}
	var running sync.WaitGroup
	running.Go(func() { s.run(t.Context()) })
	t.Cleanup(running.Wait)

	fired := func(id, at string) nats.Header {
		return nats.Header{"Titan-Firing-Id": {id}, "Titan-Tenant": {"acme"}, "Titan-Scheduled-At": {at}}
	}
	const at = "2026-01-01T00:00:00Z"
	for _, test := range []struct {
		body   string
		header nats.Header
		want   string
	}{
		{`{"workflow": "w", "id": "r", "params": {"A": "b"}, "payload": [1]}`, nil, `{"id":"default r 1 b[1]"`},
		{"\ufeff" + `{"workflow": "w", "id": "r", "tenant": "acme"}` + "\r\n", nil, `{"id":"acme r 1 "`},
		{`{"workflow": "w"}`, fired("s@60", at), `{"id":"acme s@60 2026 "`},
		{`{"workflow": "w"}`, fired("s@60.7", at), `{"id":"acme s@60.7 2026 "`},
		{`{"workflow": "w", "id": "r"}`, fired("s@60", at), `{"id":"acme r 2026 "`},
		{`{"workflow": "w"}`, nil, `400 {"code":"invalid","detail":"the message needs an id`},
		{`{"workflow": "w"}`, fired("s@x", at), `400 {"code":"invalid","detail":"the firing's id`},
		{`{"workflow": "w"}`, fired("s@60", "noon"), `400 {"code":"invalid","detail":"the header Titan-Scheduled-At`},
		{`{"workflow": "w", "id": "s@60"}`, nil, `400 {"code":"invalid","detail":"the run name`},
		{`{"workflow": "w", "id": "r", "param": {}}`, nil, `400 {"code":"invalid","detail":"unknown key \"param\""`},
		{`{"workflow": "w", "id": "r", "params": {"A": 1.10}}`, nil, `{"id":"default r 1 1.10"`},
		{"{\"workflow\": \"w\", \"id\": \"r\", \"correlation_id\": \"\xff\", \"payload\": \"\xff\"}", nil, `{"id":"default r 1 `},
		{`{"workflow": "w", "id": "r", "correlation_id": "` + strings.Repeat("c", 513) + `"}`, nil, `413 {"code":"too_large"`},
		{`{"Workflow": "w", "ID": "r", "params": {"A": false}, "payload": {"a": 1, "a": 2}}`, nil, `{"id":"default r 1 false{\"a\": 1, \"a\": 2}"`},
		{`{"workflow": 7}`, nil, `400 {"code":"invalid","detail":"bad value at \"/workflow\": a number is not the right type"`},
		{`{"workflow": "w", "id": "r"} {}`, nil, `400 {"code":"invalid","detail":"the message goes on`},
		{`null`, nil, `400 {"code":"invalid","detail":"the workflow name is empty`},
		{``, nil, `400 `},
		{`{"workflow": "w", "id": "r", "tenant": "other"}`, nil, `403 {"code":"forbidden","detail":"connection bus is not granted to tenant other"}`},
		{`{"workflow": "w", "tenant": "default"}`, fired("s@60", at), `403 {"code":"forbidden","detail":"a firing of tenant acme cannot`},
		{`{"workflow": "missing", "id": "r"}`, nil, `404 {"code":"not_found"`},
	} {
		if got := ask(t, bus, test.body, test.header); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s with %v\n got %s\nwant %s", test.body, test.header, got, test.want)
		}
	}

	reconnected := bus.Conn.StatusChanged(nats.CONNECTED)
	bus.Restart()
	<-reconnected
	if got := ask(t, bus, `{"workflow": "w", "id": "again"}`, nil); !strings.Contains(got, "default again") {
		t.Errorf("after a restart of NATS: %s", got)
	}
}
