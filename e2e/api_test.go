package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// rawCaller speaks plain HTTP to one server, with none of the SDK's retries.
type rawCaller struct {
	t     *testing.T
	http  *http.Client
	url   string
	token string
}

type rawAnswer struct {
	request string
	status  int
	header  http.Header
	body    string
	t       *testing.T
}

func (p *pipeline) raw(server *testcluster.Node) rawCaller {
	caller := p.HTTPClient()
	transport := caller.Transport.(*http.Transport)
	transport.DisableKeepAlives, transport.ExpectContinueTimeout = false, testcluster.WaitLimit
	p.t.Cleanup(transport.CloseIdleConnections)
	return rawCaller{t: p.t, http: caller, url: server.URL(), token: p.Token}
}

func (c rawCaller) as(token string) rawCaller {
	c.token = token
	return c
}

// open sends a request such as "GET /v1/runs". Headers are names and values in turn.
func (c rawCaller) open(request, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Host = r.Header.Get("Host")
	return c.http.Do(r)
}

// try is open that reads the answer. A failure to get one has status 0.
func (c rawCaller) try(request, body string, headers ...string) rawAnswer {
	response, err := c.open(request, body, headers...)
	if err != nil {
		return rawAnswer{request: request, body: err.Error(), t: c.t}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return rawAnswer{request: request, body: err.Error(), t: c.t}
	}
	return rawAnswer{request: request, status: response.StatusCode, header: response.Header, body: string(text), t: c.t}
}

// do is try that rides out an election, which a busy machine can cause at any time.
func (c rawCaller) do(request, body string, headers ...string) (answer rawAnswer) {
	c.t.Helper()
	testcluster.Until(c.t, "a leader to answer "+request, func() bool {
		answer = c.try(request, body, headers...)
		return answer.status != http.StatusServiceUnavailable
	})
	return answer
}

// want checks the status, that the body has each of words, and that a refusal
// has the documented form.
func (a rawAnswer) want(status int, words ...string) rawAnswer {
	a.t.Helper()
	if a.status != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(a.body, word) }) {
		a.t.Errorf("%.100s got %d %.500s, want %d and %q", a.request, a.status, a.body, status, words)
	} else if status >= 400 {
		var refusal spec.Error
		a.into(&refusal)
		if a.header.Get("Content-Type") != "application/problem+json" || refusal.Code == "" || refusal.Message == "" {
			a.t.Errorf("%.100s was refused with %s %s", a.request, a.header.Get("Content-Type"), a.body)
		}
	}
	return a
}

func (a rawAnswer) into(v any) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), v); err != nil {
		a.t.Fatalf("%.100s got %.500s: %v", a.request, a.body, err)
	}
}
