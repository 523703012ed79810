package transfer

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/s3"
)

// The server's first bucket is left behind while a request to it is under way.
func TestAWorkerFollowsFilesThatMove(t *testing.T) {
	data := []byte("content")
	key := blob.Key{Owner: blob.AttemptOwner(1), Hash: blob.Sum(data)}
	var mu sync.Mutex
	var steps []string
	place := uint64(1)
	step := func(name string) {
		mu.Lock()
		defer mu.Unlock()
		steps = append(steps, name)
	}
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		step(r.Method + " " + r.URL.Path + " " + string(body))
		if r.Method == http.MethodGet {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
	}))
	defer bucket.Close()
	answer := func(_ context.Context, c *Call) error {
		step(c.Op)
		switch {
		case c.Op == OpConfirm:
			place = 2
		case c.Relay:
			return c.Send(int64(len(data)), Bytes(data))
		default:
			c.Reply.Bucket = &s3.Presigned{URL: bucket.URL + []string{1: "/old", 2: "/new"}[place]}
		}
		c.Reply.Place = place
		return nil
	}
	client := NewClient(Config{
		Servers: func() ([]string, string) { return nil, "leader" },
		Dial: func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				_, _ = far.Read(make([]byte, 1))
				Serve(t.Context(), far, answer)
			}()
			return near, nil
		},
	})
	defer client.Close()

	files := client.ForAttempt(1, nil)
	if err := files.Put(t.Context(), key, data); err != nil {
		t.Fatal(err)
	}
	if got, err := files.Get(t.Context(), key, nil); err != nil || !bytes.Equal(got, data) {
		t.Errorf("read %q: %v", got, err)
	}
	want := []string{OpPut, "PUT /old content", OpConfirm, OpPut, "PUT /new content", OpConfirm, OpGet, "GET /new ", OpGet}
	if !slices.Equal(steps, want) {
		t.Errorf("the steps were %q, want %q", steps, want)
	}
}
