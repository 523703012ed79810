package client_test

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestNewRefusesBadOptions(t *testing.T) {
	for _, o := range []client.Options{
		{Servers: []string{""}},
		{Servers: []string{"ftp://host"}},
		{Servers: []string{"http://host:port"}},
		{Servers: []string{"http://me:secret@host"}},
		{Token: "two\nlines"},
		{CA: []byte("not PEM")},
		{RetryFor: -1},
	} {
		if _, err := client.New(o); err == nil {
			t.Errorf("accepted %+v", o)
		}
	}
}

func TestKeysStayOneSegment(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/kv/{key}", func(w http.ResponseWriter, r *http.Request) { answer(w, spec.Value{Key: r.PathValue("key")}) })
	c := connect(t, client.Options{}, strings.TrimPrefix(serve(t, mux.ServeHTTP), "http://"))
	for _, key := range []string{"a/b", "../runs", ".", "..", "a?b#c", "%2F", "größe 1"} {
		if value, err := c.Value(t.Context(), key); err != nil || value.Key != key {
			t.Errorf("%q arrived as %q, %v", key, value.Key, err)
		}
	}
	if _, err := c.Value(t.Context(), ""); client.Code(err) != spec.CodeInvalid {
		t.Errorf("an empty key: got %v", err)
	}
	if _, err := c.PutValue(t.Context(), "k", spec.ValueWrite{Value: "\xff"}); client.Code(err) != spec.CodeInvalid {
		t.Errorf("a value that is not text: got %v", err)
	}
}

func TestCollectFollowsPagesToItsLimit(t *testing.T) {
	const total = 2500
	c := connect(t, client.Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("cursor"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		var page spec.Page[spec.WorkerStatus]
		for i := from; i < min(from+limit, total); i++ {
			page.Items = append(page.Items, spec.WorkerStatus{Slots: i})
		}
		if from+limit < total {
			page.Next = strconv.Itoa(from + limit)
		}
		answer(w, page)
	}))
	for limit, want := range map[int]int{0: total, 7: 7, 1001: 1001, 9000: total} {
		workers, err := client.Collect(t.Context(), limit, c.Workers)
		if err != nil || len(workers) != want || workers[want-1].Slots != want-1 {
			t.Errorf("limit %d: got %d workers, %v", limit, len(workers), err)
		}
	}
}

func TestTrustsOnlyTheServersOfItsCA(t *testing.T) {
	load := func(dir, file string) *credentials.Credentials {
		loaded, err := credentials.Load(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		return loaded
	}
	ours, theirs := t.TempDir(), t.TempDir()
	if err := errors.Join(credentials.Init(ours, nil), credentials.Init(theirs, nil)); err != nil {
		t.Fatal(err)
	}
	ca := load(ours, credentials.ServerFile).CA()
	for name, tc := range map[string]struct {
		dir, file string
		ca        []byte
		trusted   bool
	}{
		"our server":      {ours, credentials.ServerFile, ca, true},
		"our worker":      {ours, credentials.WorkerFile, ca, false},
		"another cluster": {theirs, credentials.ServerFile, ca, false},
		"no CA":           {ours, credentials.ServerFile, nil, false},
	} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w, spec.Caller{}) }))
		certificate, err := load(tc.dir, tc.file).DialTLS().GetClientCertificate(&tls.CertificateRequestInfo{})
		if err != nil {
			t.Fatal(err)
		}
		server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12}
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		_, err = connect(t, client.Options{CA: tc.ca}, server.URL).WhoAmI(t.Context())
		if _, refused := errors.AsType[*tls.CertificateVerificationError](err); (err == nil) != tc.trusted || refused == tc.trusted {
			t.Errorf("%s: got %v", name, err)
		}
		server.Close()
	}
}
