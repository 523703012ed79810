package api

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestHostAndOrigin(t *testing.T) {
	named := Config{Hosts: []string{"Titan.Example", "*.titan.svc"}}
	for _, c := range []struct {
		config       Config
		url, origin  string
		crossSite    bool
		wantAdmitted bool
	}{
		{url: "http://127.0.0.1:7400/v1/runs", wantAdmitted: true},
		{url: "http://[::1]:7400/v1/runs", wantAdmitted: true},
		{url: "http://LOCALHOST./v1/runs", wantAdmitted: true},
		{url: "http://localhost:7400/v1/runs", origin: "http://localhost:7400", wantAdmitted: true},
		{url: "http://localhost:7400/v1/runs", origin: "http://localhost:3000"},
		{url: "http://localhost:7400/v1/runs", origin: "null"},
		{url: "http://localhost:7400/v1/runs", crossSite: true},
		{url: "http://rebound.example:7400/v1/runs", origin: "http://rebound.example:7400"},
		{url: "http://localhost.rebound.example/"},
		{url: "http://rebound.example/readyz", wantAdmitted: true},
		{url: "http://192.0.2.1/v1/runs"},
		{url: "http://192.0.2.1/v1/runs", config: Config{Insecure: true}, wantAdmitted: true},
		{url: "http://rebound.example/v1/runs", config: Config{Insecure: true}},
		{url: "http://titan.example/v1/runs", config: named, wantAdmitted: true},
		{url: "http://s1.titan.svc/v1/runs", config: named, wantAdmitted: true},
		{url: "http://not-titan.example/v1/runs", config: named},
	} {
		r := httptest.NewRequest(http.MethodPost, c.url, nil)
		if c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		if c.crossSite {
			r.Header.Set("Sec-Fetch-Site", "cross-site")
		}
		if err := (&API{config: c.config}).checkOrigin(r); (err == nil) != c.wantAdmitted {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
