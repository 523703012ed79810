package mcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/titan/titan/rpc/client"
)

// When a worker's disk was full, its copy ends early, and the servers have the last words.
func TestTheLogOfAnEndedAttemptIsReadToItsEnd(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Titan-Attempt", "1")
		switch {
		case !strings.HasSuffix(r.URL.Path, "/log"):
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"run": "r", "id": "a", "state": "failed", "attempts": [{"number": 1, "outcome": "failed"}]}`)
		case r.URL.Query().Get("offset") == "":
			w.Header().Set("Titan-Next-Offset", "6")
			fmt.Fprint(w, "first\n")
		default:
			w.Header().Set("Titan-Next-Offset", "9000")
			w.Header().Set("Titan-Truncated", "true")
			w.Header().Set("Titan-Done", "true")
			fmt.Fprint(w, "last\n")
		}
	}))
	defer server.Close()
	c, err := client.New(client.Options{Servers: []string{server.URL}})
	if err != nil {
		t.Fatal(err)
	}
	got, err := (&tools{client: c}).jobLog(t.Context(), logArguments{jobName: jobName{runName: runName{Run: "r"}, Job: "a"}})
	if err != nil || got.Text != "first\nlast\n" || !got.Done || !got.Incomplete {
		t.Errorf("got %+v, %v", got, err)
	}
}
