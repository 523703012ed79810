//go:build release

package e2e

import (
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestSideBySideOldRunsAreArchivedAfterTheUpgrade(t *testing.T) {
	f := newMixedFleet(t, 1, steadyLeader...)
	f.Workers[0].Binary = f.old
	f.StartAll()
	f.WriteFile("old/check.sh", `echo checking; test -e "$NOTES/mended" && note got $ROWS`)
	file := f.WriteFile("old/flow.yaml", `
name: old
jobs:
  - {id: count, command: echo rows=3 >>"$TITAN_OUTPUT"; echo counted}
  - {id: fan, each: {range: 2}, command: "true"}
  - {id: check, file: check.sh, depends_on: [count, fan], inputs: {ROWS: count.rows}}`)
	f.mustOldCLI("job", "submit", file, "--id", "old")
	f.awaitRun("old", spec.RunFailed)
	resubmit := func(when string) {
		t.Helper()
		if again := f.oldCLI("job", "submit", file, "--id", "old"); again.Code != 0 {
			t.Errorf("%s, the same submission got %+v", when, again)
		}
	}
	resubmit("under the first release")
	reads := [][]string{{"run", "status", "old", "--json"}, {"run", "list", "--json"}, {"job", "list", "--json"}, {"job", "logs", "old/count"}}
	var before []testcluster.Result
	for _, args := range reads {
		before = append(before, f.oldCLI(args...))
	}

	// An old leader must not drop a label, or answer a search with every run.
	const labelled = `{"id": "labelled", "labels": {"team": "data"}, "source": "` + oneGate + `"}`
	for _, n := range f.Servers {
		n.Args = append(n.Args, archiveSoon...)
		f.swap(n, thisRelease)
		if n == f.Servers[0] {
			f.makeLeader(f.Servers[2])
			for request, body := range map[string]string{"POST /v1/runs": labelled, "GET /v1/audit": "", "GET /v1/runs?search=absent": ""} {
				if answer := f.raw(n).do(request, body); answer.status < 400 || !strings.Contains(answer.body, upgradeCure) {
					t.Errorf("under an old leader, %s got %d %s", request, answer.status, answer.body)
				}
			}
		}
	}
	api := f.raw(f.Servers[0])
	if answer := api.do("POST /v1/runs", labelled); answer.status < 400 {
		t.Errorf("format 1 took a label: %s", answer.body)
	} else {
		f.wantText(answer.body, "labels", upgradeCure)
	}
	api.do("GET /v1/audit", "").want(409, upgradeCure)
	f.wantFound(client.RunSearch{Text: "OL"}, "old")
	if archived := f.archived("runs"); archived != 0 {
		t.Errorf("format 1 has %d archived runs", archived)
	}
	resubmit("in format 1")

	f.MustCLI("cluster", "upgrade")
	f.awaitArchived("runs", 1)
	for i, args := range reads {
		if now := f.oldCLI(args...); now != before[i] {
			t.Errorf("the old titan %v went from\n%+v\nto\n%+v", args, before[i], now)
		}
	}
	resubmit("once it is archived")
	f.release("mended")
	f.mustOldCLI("run", "retry", "old", "--wait")
	f.wantNoted("got 3", 1)
	f.wantActions("old", "run.retry")
	api.do("POST /v1/runs", labelled).want(200)
	f.WaitConverged()
}
