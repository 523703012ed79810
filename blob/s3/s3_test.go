package s3

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/internal/testminio"
)

func config(endpoint, prefix string) Config {
	return Config{
		URL: "s3://" + testminio.Bucket + prefix, Endpoint: endpoint, Region: testminio.Region,
		Keys: Keys{AccessKeyID: testminio.AccessKey, SecretAccessKey: testminio.SecretKey},
	}
}

func open(t *testing.T, c Config) *Store {
	t.Helper()
	store, err := New(c)
	check(t, err)
	return store
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestAgainstMinIO(t *testing.T) {
	server := testminio.Start(t)
	data := blobtest.Bytes(1, 1000)
	key := blob.Key{Owner: blob.AttemptOwner(1), Hash: blob.Sum(data)}

	t.Run("conformance, among the objects of others", func(t *testing.T) {
		others := []string{"a/b/blobs/blobs/" + key.String(), "a/b/blobs/notes.txt", "a/b/" + key.String(), "a/bb/blobs/" + key.String()}
		for _, name := range others {
			server.Put(name, "not ours")
		}
		store := open(t, config(server.URL, "/a/b"))
		blobtest.Conformance(t, store, func(key blob.Key) { server.Put(store.object(key), "damaged") })
	})

	t.Run("a presigned write stores one blob only", func(t *testing.T) {
		store := open(t, config(server.URL, ""))
		request, err := store.SignPut(t.Context(), key, int64(len(data)))
		check(t, err)
		if strings.Contains(request.URL, testminio.SecretKey) {
			t.Error("the URL holds the secret key")
		}
		check(t, request.Put(t.Context(), data))

		other := blobtest.Bytes(2, len(data))
		hash := blob.Sum(other)
		wantError(t, request.Put(t.Context(), other), "ChecksumMismatch")
		wantError(t, request.Put(t.Context(), data[1:]), "SignatureDoesNotMatch")
		wantError(t, Presigned{URL: request.URL, Checksum: base64.StdEncoding.EncodeToString(hash[:])}.Put(t.Context(), other), "SignatureDoesNotMatch")
		wantError(t, Presigned{URL: strings.Replace(request.URL, "/0-1-", "/0-2-", 1), Checksum: request.Checksum}.Put(t.Context(), data), "SignatureDoesNotMatch")
		_, err = store.Get(t.Context(), key, nil)
		check(t, err)
	})

	t.Run("the first mark stays unless it is replaced", func(t *testing.T) {
		store := open(t, config(server.URL, "/marked"))
		var marks []string
		read := func() {
			mark, err := store.Mark(t.Context())
			check(t, err)
			marks = append(marks, mark)
		}
		read()
		check(t, store.SetMark(t.Context(), "first", false))
		wantError(t, store.SetMark(t.Context(), "second", false), "412")
		read()
		check(t, store.SetMark(t.Context(), "third", true))
		if read(); !slices.Equal(marks, []string{"", "first", "third"}) {
			t.Errorf("the marks were %q", marks)
		}
	})

	t.Run("a probe names what fails", func(t *testing.T) {
		defer server.Intercept(nil)
		c := config(server.URL, "/probed")
		store := open(t, c)
		check(t, store.Probe(t.Context()))
		if left := server.Keys("probed/"); len(left) > 0 {
			t.Errorf("the probe left %q", left)
		}
		c.Keys.SecretAccessKey = "wrong"
		wantError(t, open(t, c).Probe(t.Context()), "write: the bucket answers 403 SignatureDoesNotMatch")
		c = config(server.URL, "-absent/probed")
		wantError(t, open(t, c).Probe(t.Context()), "write: the bucket answers 404 NoSuchBucket")
		for want, matches := range map[string]func(*http.Request) bool{
			"read: ":   func(r *http.Request) bool { return r.Method == http.MethodGet },
			"list: ":   func(r *http.Request) bool { return r.URL.Query().Has("list-type") },
			"delete: ": func(r *http.Request) bool { return r.Method == http.MethodDelete },
		} {
			server.Intercept(func(w http.ResponseWriter, r *http.Request) bool { return matches(r) && testminio.Unavailable(w, r) })
			wantError(t, store.Probe(t.Context()), want+"the bucket answers 503 SlowDown")
		}
		server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { return r.Method == http.MethodPut })
		wantError(t, store.Probe(t.Context()), "did not refuse")
	})

	t.Run("an outage is not final, and its error holds no signature", func(t *testing.T) {
		defer server.Intercept(nil)
		defer func(usual time.Duration) { stallTimeout = usual }(stallTimeout)
		store := open(t, config(server.URL, ""))
		for want, fault := range map[string]testminio.Interceptor{
			"the bucket answers 503 SlowDown": testminio.Unavailable,
			"the bucket does not answer":      testminio.Down,
			"the bucket answers 404 Not Found": func(w http.ResponseWriter, _ *http.Request) bool {
				w.WriteHeader(http.StatusNotFound)
				return true
			},
			"nothing has moved": func(_ http.ResponseWriter, r *http.Request) bool {
				_, _ = io.Copy(io.Discard, r.Body)
				<-r.Context().Done()
				return true
			},
		} {
			if stallTimeout = time.Minute; want == "nothing has moved" {
				stallTimeout = 50 * time.Millisecond
			}
			server.Intercept(fault)
			_, read := store.Get(t.Context(), key, nil)
			for _, err := range []error{read, store.Put(t.Context(), key, data)} {
				wantError(t, err, want)
				if err != nil && (errors.Is(err, blob.ErrNotFound) || errors.Is(err, blob.ErrFull) || strings.Contains(err.Error(), "X-Amz")) {
					t.Errorf("the error is %v", err)
				}
			}
		}
		server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusInsufficientStorage)
			return true
		})
		if err := store.Put(t.Context(), key, data); !errors.Is(err, blob.ErrFull) {
			t.Errorf("a full bucket gives %v", err)
		}
	})

	t.Run("a listing that is cut short says so", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := open(t, config(server.URL, "")).Empty(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestNewRefuses(t *testing.T) {
	for want, spoil := range map[string][]func(*Config){
		"is not s3://BUCKET/PREFIX": {
			func(c *Config) { c.URL = "titan/files" }, func(c *Config) { c.URL += "/../up" },
			func(c *Config) { c.URL += "//twice" }, func(c *Config) { c.URL += "/a b" },
		},
		"cannot name a bucket": {func(c *Config) { c.URL = "s3://x" }},
		"the endpoint": {
			func(c *Config) { c.Endpoint = "127.0.0.1:1" }, func(c *Config) { c.Endpoint += "/path" },
			func(c *Config) { c.Endpoint = "http://user:password@127.0.0.1:1" }, func(c *Config) { c.Endpoint = "http://" },
		},
		"cannot name a region": {func(c *Config) { c.Region = "" }, func(c *Config) { c.Region = "a/b" }},
		"needs an access key":  {func(c *Config) { c.Keys.SecretAccessKey = "" }},
	} {
		for _, spoil := range spoil {
			c := config("http://127.0.0.1:1", "")
			spoil(&c)
			_, err := New(c)
			wantError(t, err, want)
		}
	}
}
