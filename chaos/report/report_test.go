package report

import (
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/chaos/check"
	"github.com/titan/titan/chaos/history"
)

func TestThePageShowsTheRunAndKeepsLogsAsText(t *testing.T) {
	h := &history.History{
		Seed: 7, Servers: 3, Duration: 10 * time.Second,
		Leaders: []history.Leader{{Name: "s1"}, {At: time.Second}, {At: 2 * time.Second, Name: "s1"}, {At: 5 * time.Second, Name: "s2"}},
		Faults:  []history.Fault{{Name: "kill-leader", Nodes: []string{"s1"}, Span: history.Span{From: 4 * time.Second, To: 5 * time.Second}}},
		Calls:   []history.Call{{Kind: history.Submit, Outcome: history.Unknown, Ended: history.Moment{At: time.Second}}},
	}
	var page strings.Builder
	if err := HTML(&page, h, []check.Verdict{{Name: "crashes", Violations: []string{"<script>"}}}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"seed 7, 3 servers, 10s: FAIL crashes; 1 calls (1 unknown), 0 runs, 0 executions, 1 faults, 1 leader changes",
		`<rect class="fault" x="550" y="18" width="105"`,
		`<rect class="leader" x="655" y="0" width="525"`,
		`<circle class="unknown" cx="130" cy="104"`,
		"crashes: &lt;script&gt;",
	} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q:\n%s", want, &page)
		}
	}
}
