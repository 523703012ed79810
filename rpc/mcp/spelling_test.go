package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

func TestParamsAndWarningsPassThrough(t *testing.T) {
	t.Parallel()
	s := connect(t, testcluster.Start(t, testcluster.Options{}), "--allow-write")
	type answer struct {
		Params   map[string]string
		Warnings []string
	}
	wantWarning := func(tool string, a arguments, want string) {
		t.Helper()
		if got := call[answer](s, tool, a).Warnings; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s warns of %q, want %q", tool, got, want)
		}
	}

	call[result](s, "submit_workflow", arguments{
		"id": "typed", "workflow": "params: {A: null, B: null, C: null, D: null}\n" + held,
		"params": json.RawMessage(`{"A": 1.10, "B": true, "C": 12345678901234567890, "D": "x"}`),
	})
	equal(t, "the params", fmt.Sprint(call[answer](s, "run_status", arguments{"run": "typed"}).Params), "map[A:1.10 B:true C:12345678901234567890 D:x]")

	script := arguments{"workflow": "jobs: [{id: a, file: e.sh}]", "files": arguments{"e.sh": "#!/bin/bash -e\n"}}
	wantWarning("validate_workflow", script, "is ignored")
	wantWarning("submit_workflow", script, "is ignored")

	const schedule = "name: s\ncron: '@yearly'\naction: {start: {workflow: w}}\n"
	wantWarning("apply_schedule", arguments{"schedule": schedule, "workflow": "name: w\nconcurrency: {key: $A}\n" + held}, "$A is not expanded")
	wantWarning("apply_schedule", arguments{"schedule": schedule + "paused: true"}, "titan schedule pause s")
}
