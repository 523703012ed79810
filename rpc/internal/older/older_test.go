package older

import (
	"strings"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

func TestFormatIsTheStateMachines(t *testing.T) {
	if format != fsm.Format {
		t.Fatalf("format is %d, and fsm.Format is %d", format, fsm.Format)
	}
}

func TestExplain(t *testing.T) {
	route := &spec.Error{Code: spec.CodeNotFound, Message: "no route has this path: /openapi.json lists them"}
	key := &spec.Error{Code: spec.CodeInvalid, Message: "invalid workflow", Problems: []spec.Problem{{Line: 1, Message: `unknown key "secrets"`}}}
	mixed := []spec.ServerStatus{{Name: "old", Format: 1}, {Name: "new", Format: format}, {Name: "unheard"}}
	for name, c := range map[string]struct {
		refusal *spec.Error
		cluster spec.ClusterStatus
		code    spec.Code
		// blames is empty where the refusal must stay as it is.
		blames string
	}{
		"a route, an old follower": {route, spec.ClusterStatus{Leader: "new", Servers: mixed}, spec.CodeConflict, "on old: "},
		"a route, no old server":   {route, spec.ClusterStatus{Leader: "new", Servers: mixed[1:]}, spec.CodeNotFound, ""},
		"a key, an old leader":     {key, spec.ClusterStatus{Leader: "old", Servers: mixed}, spec.CodeInvalid, "the leader, old,"},
		"a key, a new leader":      {key, spec.ClusterStatus{Leader: "new", Servers: mixed}, spec.CodeInvalid, ""},
	} {
		got := Explain(c.refusal, c.cluster)
		unchanged := c.blames == ""
		if got.Code != c.code || !strings.Contains(got.Message, c.blames) || len(got.Problems) != len(c.refusal.Problems) ||
			(got == c.refusal) != unchanged || MayExplain(got) != unchanged {
			t.Errorf("%s: got %s %q", name, got.Code, got)
		}
	}
	if MayExplain(&spec.Error{Code: spec.CodeNotFound, Message: "no run is named x"}) {
		t.Error("a missing run is put down to the release")
	}
}
