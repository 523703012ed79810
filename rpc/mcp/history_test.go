package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/titan/titan/spec"
)

func history(s session) {
	t := s.t
	var chain strings.Builder
	chain.WriteString("name: chain\njobs:\n  - {id: j0, command: 'true', delay: 300ms}\n")
	for i := 1; i < 52; i++ {
		fmt.Fprintf(&chain, "  - {id: j%d, command: ['true'], depends_on: j%d}\n", i, i-1)
	}
	labels := json.RawMessage(`{"version": 1.10}`)
	call[result](s, "submit_workflow", arguments{"id": "long", "workflow": chain.String(), "labels": labels})
	call[result](s, "submit_workflow", arguments{"id": "held", "workflow": held})
	s.wait("long")

	equal(t, "the label", s.only("list_runs", arguments{"labels": labels}).Labels["version"], "1.10")
	equal(t, "the run that is found", s.only("list_runs", arguments{"search": "HAI", "since": "1h"}).ID, "long")
	equal(t, "the runs of long ago", len(call[page](s, "list_runs", arguments{"until": "2020-01-01"}).Items), 0)
	s.refused("list_runs", arguments{"since": "2026"}, "since", "30d")

	explained := call[struct {
		Path []spec.PathStep
		More int `json:"more_steps"`
	}](s, "explain_run", arguments{"run": "long"})
	equal(t, "the path", fmt.Sprint(len(explained.Path), explained.More, explained.Path[0].WaitingFor), "50 2 [delay]")

	stats := call[struct {
		spec.WorkflowStats
		More int `json:"more_jobs"`
	}](s, "workflow_stats", arguments{"name": "chain"})
	equal(t, "the stats", fmt.Sprint(stats.Completed, len(stats.Jobs), stats.More), "1 50 2")
	s.refused("workflow_stats", arguments{"name": "chian"}, "list_workflows")

	call[result](s, "approve", arguments{"run": "held", "job": "ask"})
	equal(t, "the approval's run", s.only("list_audit", arguments{"action": "job.approve"}).Run, "held")
}
