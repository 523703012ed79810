package action

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/titan/titan/spec"
)

func newSender(t *testing.T) *Sender {
	s := NewSender()
	s.firstWait = time.Millisecond
	t.Cleanup(s.Close)
	return s
}

func firing(a spec.Action, url string) Message {
	_, kind := a.Connection()
	return Message{
		ID: "nightly@1767225600", Tenant: spec.DefaultTenant, Action: a,
		ScheduledAt: time.Unix(1767225600, 0).In(time.FixedZone("", 3600)),
		Connection:  spec.Connection{Name: "c", Kind: kind, URL: url},
	}
}

func post(url string) Message {
	return firing(spec.Action{HTTP: &spec.HTTPAction{Path: "/trigger", Body: json.RawMessage(`{"a":1}`)}}, url)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func wantReply(t *testing.T, s *Sender, m Message, want string) {
	t.Helper()
	if reply, err := s.Send(t.Context(), m); err != nil || reply != want {
		t.Errorf("got %q, %v; want %q", reply, err, want)
	}
}

// wantFailure also holds that no error shows an address or a password.
func wantFailure(t *testing.T, s *Sender, m Message, want string) {
	t.Helper()
	_, err := s.Send(t.Context(), m)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("error is %v, want %q in it", err, want)
	}
	if text := err.Error(); strings.Contains(text, "127.0.0.1") || strings.Contains(text, "s3cret") ||
		strings.Contains(text, "gave up") != strings.Contains(want, "gave up") {
		t.Errorf("error is %q", text)
	}
}

func TestHTTPCarriesTheFiring(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
		_, _ = fmt.Fprintln(w, r.Method, r.URL, string(body), r.Header.Get("Content-Type"), r.Header.Get("Idempotency-Key"),
			r.Header.Get("Titan-Firing-Id"), r.Header["Titan-Tenant"], r.Header.Get("Titan-Scheduled-At"), r.Header.Get("X-Env"))
	})
	s, m := newSender(t), post(url+"/v1/")
	m.Connection.Headers = map[string]string{"x-env": "prod", "titan-tenant": "other"}
	wantReply(t, s, m, `202 Accepted: POST /v1/trigger {"a":1} application/json nightly@1767225600 nightly@1767225600 [default] 2026-01-01T00:00:00Z prod`)
	m.Tenant = "acme"
	wantReply(t, s, m, `202 Accepted: POST /v1/trigger {"a":1} application/json acme/nightly@1767225600 nightly@1767225600 [acme] 2026-01-01T00:00:00Z prod`)
	m.Connection.Kind = spec.ConnectionSQL
	wantFailure(t, s, m, "is of kind sql")
}

func TestHTTPTriesAreBounded(t *testing.T) {
	for status, tries := range map[int]int32{400: 1, 401: 1, 404: 1, 409: maxTries, 429: maxTries, 503: maxTries} {
		var seen atomic.Int32
		m := post(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			seen.Add(1)
			http.Error(w, "no", status)
		}))
		want := fmt.Sprintf("%d %s: no", status, http.StatusText(status))
		if tries > 1 {
			want = "gave up after 5 tries: " + want
		}
		wantFailure(t, newSender(t), m, want)
		if seen.Load() != tries {
			t.Errorf("%d was tried %d times", status, seen.Load())
		}
	}

	arrived := make(chan struct{}, 2*maxTries)
	silent := post(serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		<-r.Context().Done()
	}))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	if _, err := newSender(t).Send(ctx, silent); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled send gives %v", err)
	}
	silent.Connection.Timeout = spec.Duration(20 * time.Millisecond)
	wantFailure(t, newSender(t), silent, "gave up after 5 tries: no answer within the connection's timeout of 20ms")

	gone := httptest.NewServer(nil)
	gone.Close()
	wantFailure(t, newSender(t), post(gone.URL+"?key=s3cret"), "gave up after 5 tries: connect: connection refused")
}

func TestPathStaysBelowTheConnection(t *testing.T) {
	const base = "https://host.test/hooks?key=k"
	for path, want := range map[string]string{
		"":               base,
		"/a/b":           "https://host.test/hooks/a/b?key=k",
		"a b/?day=1 2":   "https://host.test/hooks/a%20b/?key=k&day=1+2",
		"/group%2Fname":  "https://host.test/hooks/group%2Fname?key=k",
		"@other.test/x":  "https://host.test/hooks/@other.test/x?key=k",
		".other.test":    "https://host.test/hooks/.other.test?key=k",
		"/v1..2/a..":     "https://host.test/hooks/v1..2/a..?key=k",
		"//other.test/x": "", "https://other.test": "", "mailto:x": "", "/..": "", "../x": "", "/a/../../x": "",
		"/%2e%2E/x": "", "/..%2fx": "", "/%252e%252e/x": "", "/%25252e%25252e/x": "", `/..\x`: "", "/..;/x": "", "/..%20/x": "",
		"/a\r\nHost: x": "", "/a#b": "", "/a?key=mine": "", "/a?k%65y=mine": "", "/a?x=1;key=mine": "",
	} {
		if got, err := resolve(base, path); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", path, got, err)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	m := post(url)
	wantFailure(t, newSender(t), m, "redirects are not followed")
	m.Connection.OAuth2 = &spec.OAuth2{TokenURL: url, ClientID: "titan", ClientSecret: "s3cret"}
	wantFailure(t, newSender(t), m, "get an OAuth2 token: 307")
}

func TestRepliesAreBoundedAndShowNoCredentials(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		_, _ = fmt.Fprintln(w, r.Host, r.URL, r.Header.Get("Authorization"), password, r.Header.Get("X-Key"), "\x1b[2J\xff")
		for range 1000 {
			_, _ = io.WriteString(w, strings.Repeat("é", 1000))
		}
	})
	m := post(strings.Replace(url, "//", "//user:pw@", 1) + "/T0/B0/XYZ?sig=a%2Fs3cret")
	m.Connection.Headers = map[string]string{"X-Key": "Key s3cret-2"}
	reply, err := newSender(t).Send(t.Context(), m)
	const want = "200 OK: *** ***/trigger?sig=*** Basic *** *** ***  [2J\uFFFD éé"
	if err != nil || !strings.HasPrefix(reply, want) || len(reply) > maxReplyBytes || !utf8.ValidString(reply) {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestHTTPSTrustsTheConnectionsCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	s, m := newSender(t), post(server.URL)
	wantFailure(t, s, m, "gave up after 5 tries: tls: failed to verify certificate")
	m.Connection.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	wantReply(t, s, m, "200 OK")
}

// issuer hands out token-1, token-2... and counts them.
func issuer(t *testing.T) (*spec.OAuth2, *atomic.Int32) {
	issued := new(atomic.Int32)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		if id != "titan" || secret != "s3cret" || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "a b" {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprint(w, `{"error": "invalid_client", "error_description": "it is not s3cret"}`)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token": "token-%d", "token_type": "bearer", "expires_in": 3600}`, issued.Add(1))
	})
	return &spec.OAuth2{TokenURL: url, ClientID: "titan", ClientSecret: "s3cret", Scopes: []string{"a", "b"}}, issued
}

func TestOAuth2TokenIsSharedUntilRefused(t *testing.T) {
	var accepted atomic.Value
	accepted.Store("Bearer token-1")
	m := post(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != accepted.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	s := newSender(t)
	oauth, issued := issuer(t)
	m.Connection.OAuth2 = oauth
	for round := int32(1); round <= 2; round++ {
		accepted.Store(fmt.Sprint("Bearer token-", round))
		var senders sync.WaitGroup
		for range 10 {
			senders.Go(func() { wantReply(t, s, m, "200 OK: Bearer ***") })
		}
		senders.Wait()
		if issued.Load() != round {
			t.Fatalf("%d tokens were issued in %d rounds", issued.Load(), round)
		}
	}
	m.Connection.OAuth2 = &spec.OAuth2{TokenURL: oauth.TokenURL, ClientID: "titan", ClientSecret: "wrong"}
	wantFailure(t, s, m, "get an OAuth2 token: 401 Unauthorized invalid_client")
}
