package mcp_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/titan/titan/internal/testcluster"
)

// arguments are those of one call.
type arguments = map[string]any

// session is an MCP client that talks to a `titan mcp` process over its stdio.
type session struct {
	*sdk.ClientSession
	t *testing.T
}

func connect(t *testing.T, c *testcluster.Cluster, flags ...string) session {
	t.Helper()
	cmd := c.Command(append([]string{"mcp"}, flags...)...)
	cmd.Stderr = os.Stderr
	transport := &sdk.CommandTransport{Command: cmd, TerminateDuration: testcluster.WaitLimit}
	s, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() }) // the cluster may have ended the process already
	return session{s, t}
}

// try returns the text of a result, which must be bounded, whether or not it is an error.
func (s session) try(tool string, a arguments) (*sdk.CallToolResult, string) {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: a})
	if err != nil {
		s.t.Fatalf("%s: %v", tool, err)
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if tool != "kv_get" && len(text) > 40<<10 {
		s.t.Errorf("%s gave %d bytes", tool, len(text))
	}
	return result, text
}

// refused checks that a call fails, and that its error holds each text.
func (s session) refused(tool string, a arguments, texts ...string) {
	s.t.Helper()
	result, text := s.try(tool, a)
	if !result.IsError {
		s.t.Errorf("%s %v succeeded: %s", tool, a, text)
	}
	for _, want := range texts {
		if !strings.Contains(text, want) {
			s.t.Errorf("the error of %s lacks %q: %s", tool, want, text)
		}
	}
}

// result has the fields that the tests read, of any tool's structured result.
type result struct {
	ID, Run, Name, State, Stopped, Reason, Question, Tail, Text string
	Key, Value, Next, Decision, Comment                         string
	Valid, Created, Cut, Done, Paused                           bool
	Revision                                                    int
	Problems                                                    []string
	Counts                                                      map[string]int
	Outputs, Labels                                             map[string]string
	Attempts                                                    []struct{ Outcome string }
	MoreJobs                                                    bool     `json:"more_jobs"`
	RequiredParams                                              []string `json:"required_params"`
}

type page struct {
	Items []result
	Next  string
}

type report struct {
	result
	Jobs []result
}

// call makes a call that must succeed, and decodes its structured result.
func call[T any](s session, tool string, a arguments) (out T) {
	s.t.Helper()
	answer, text := s.try(tool, a)
	if answer.IsError {
		s.t.Fatalf("%s: %s", tool, text)
	}
	encoded, err := json.Marshal(answer.StructuredContent)
	if err == nil {
		err = json.Unmarshal(encoded, &out)
	}
	if err != nil {
		s.t.Fatalf("%s: %v", tool, err)
	}
	return out
}

// wait follows a run until it ends or stands at a gate.
func (s session) wait(run string) report {
	s.t.Helper()
	return call[report](s, "wait_run", arguments{"run": run, "timeout_seconds": testcluster.WaitLimit.Seconds()})
}

// only returns the one item of a list.
func (s session) only(tool string, a arguments) result {
	s.t.Helper()
	items := call[page](s, tool, a).Items
	if len(items) != 1 {
		s.t.Fatalf("%s gave %+v, want one item", tool, items)
	}
	return items[0]
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
