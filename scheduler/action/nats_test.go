package action

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/titan/titan/internal/testnats"
	"github.com/titan/titan/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestNATS(t *testing.T) {
	bus, s := testnats.Start(t), newSender(t)
	message := func(mode spec.NATSMode, subject string) Message {
		return firing(spec.Action{NATS: &spec.NATSAction{Subject: subject, Mode: mode, Body: json.RawMessage(`{"a":1}`)}}, bus.URL)
	}
	flush := func() {
		if err := bus.Conn.FlushTimeout(time.Minute); err != nil {
			t.Fatal(err)
		}
	}

	t.Run("publish", func(t *testing.T) {
		inbox := must(bus.Conn.SubscribeSync("reports.trigger"))
		flush()
		m := message("", "reports.trigger")
		m.Connection.OAuth2, _ = issuer(t)
		wantReply(t, s, m, "published")
		got := must(inbox.NextMsg(time.Minute))
		const want = `{"a":1} map[Authorization:[Bearer token-1] Nats-Msg-Id:[nightly@1767225600] Titan-Firing-Id:[nightly@1767225600]` +
			` Titan-Scheduled-At:[2026-01-01T00:00:00Z] Titan-Tenant:[default]]`
		if text := fmt.Sprintf("%s %v", got.Data, got.Header); text != want {
			t.Errorf("received %s", text)
		}
	})

	t.Run("request", func(t *testing.T) {
		must(bus.Conn.Subscribe("service.*", func(m *nats.Msg) {
			reply := &nats.Msg{Data: []byte("started " + m.Header.Get(HeaderFiringID))}
			if code := strings.TrimPrefix(m.Subject, "service."); code != "ok" {
				reply.Header = nats.Header{HeaderServiceError: {"no"}, HeaderServiceErrorCode: {code}}
			}
			_ = m.RespondMsg(reply)
		}))
		flush()
		wantReply(t, s, message(spec.NATSRequest, "service.ok"), "started nightly@1767225600")
		wantFailure(t, s, message(spec.NATSRequest, "service.400"), "the service answered 400: no")
		wantFailure(t, s, message(spec.NATSRequest, "service.503"), "gave up after 5 tries: the service answered 503: no")
		wantFailure(t, s, message(spec.NATSRequest, "nobody"), "gave up after 5 tries: nats: no responders")
	})

	t.Run("queue keeps one message for each tenant's firing", func(t *testing.T) {
		m := message(spec.NATSQueue, "work.nightly")
		wantFailure(t, s, m, "gave up after 5 tries: no JetStream stream takes the subject work.nightly")
		must(must(jetstream.New(bus.Conn)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "WORK", Subjects: []string{"work.>"}}))
		wantReply(t, s, m, "stored in stream WORK as message 1")
		wantReply(t, newSender(t), m, "already in stream WORK as message 1")
		m.Tenant = "acme"
		wantReply(t, s, m, "stored in stream WORK as message 2")
	})

	t.Run("refusals", func(t *testing.T) {
		for _, mode := range []spec.NATSMode{spec.NATSPublish, spec.NATSRequest, spec.NATSQueue} {
			wantFailure(t, s, message(mode, testnats.Forbidden), "Permissions Violation")
			wantFailure(t, s, message(mode, "$JS.API.INFO"), "belongs to the NATS server")
		}
		for _, subject := range []string{"", "a.*", "a.>", "a..b", "a b", "a\r\nb"} {
			wantFailure(t, s, message("", subject), "words joined by dots")
		}
		m := message("", "a")
		m.Connection.URL = strings.Replace(bus.URL, testnats.Password, "wrong-s3cret", 1)
		wantFailure(t, s, m, "Authorization Violation")
	})

	t.Run("a restart of NATS is ridden out", func(t *testing.T) {
		wantReply(t, s, message("", "a"), "published")
		bus.Restart()
		wantReply(t, s, message("", "a"), "published")
	})
}
