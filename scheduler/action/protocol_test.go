package action

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/titan/titan/internal/testnats"
	"github.com/titan/titan/spec"
)

func TestNATSHeadersKeepTheirCase(t *testing.T) {
	bus := testnats.Start(t)
	config := jetstream.StreamConfig{Name: "WORK", Subjects: []string{"work"}, AllowMsgTTL: true}
	stream := must(must(jetstream.New(bus.Conn)).CreateStream(t.Context(), config))
	m := firing(spec.Action{NATS: &spec.NATSAction{Subject: "work", Mode: spec.NATSQueue}}, bus.URL)
	m.Connection.Headers = map[string]string{"Nats-TTL": "1h", "traceparent": "00", "titan-tenant": "other", "nats-msg-id": "mine"}
	wantReply(t, newSender(t), m, "stored in stream WORK as message 1")
	const want = "map[Nats-Msg-Id:[nightly@1767225600] Nats-TTL:[1h] Titan-Firing-Id:[nightly@1767225600]" +
		" Titan-Scheduled-At:[2026-01-01T00:00:00Z] Titan-Tenant:[default] traceparent:[00]]"
	if got := fmt.Sprint(must(stream.GetMsg(t.Context(), 1)).Header); got != want {
		t.Errorf("the headers are %s", got)
	}

	// The server refuses this only if it has recognised the header.
	m.ID, m.Connection.Headers = "nightly@2", map[string]string{"Nats-TTL": "soon"}
	wantFailure(t, newSender(t), m, "answered 400: invalid per-message TTL")
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Sun, 06 Nov 1994 08:49:37 GMT": 7 * time.Second, "Sunday, 06-Nov-94 08:49:38 GMT": 8 * time.Second,
		"Sun Nov  6 08:49:39 1994": 9 * time.Second, "Sun, 06 Nov 1994 08:00:00 GMT": 0, "99999999999999999999": maxWait, "soon": 0,
		"Fri, 31 Dec 9999 23:59:59 GMT": maxWait,
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", "Sun, 06 Nov 1994 08:49:30 GMT")
			w.Header().Set("Retry-After", text)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		for _, oauth := range []*spec.OAuth2{nil, {TokenURL: url, ClientID: "titan", ClientSecret: "s3cret"}} {
			m := post(url)
			m.Connection.OAuth2 = oauth
			l := must(newLink(m.Connection))
			_, err := l.try(t.Context(), m)
			l.close()
			if busy, _ := errors.AsType[busyError](err); min(max(busy.after, 0), maxWait) != want {
				t.Errorf("%q gave a wait of %s with %v, want %s", text, busy.after, err, want)
			}
		}
	}
}
