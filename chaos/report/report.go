// Package report shows a chaos run: as text, and as a page with a timeline.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/titan/titan/chaos/check"
	"github.com/titan/titan/chaos/history"
)

const shownViolations = 5

// Counts sums up how much happened in one run or in several.
type Counts struct {
	Calls, Unknown, Runs, Executions, Faults, LeaderChanges, SnapshotInstalls int
}

// Add counts a history in.
func (c *Counts) Add(h *history.History) {
	c.Calls += len(h.Calls)
	c.Runs += len(h.Runs)
	c.Faults += len(h.Faults)
	c.SnapshotInstalls += h.SnapshotInstalls
	for _, call := range h.Calls {
		if call.Outcome == history.Unknown {
			c.Unknown++
		}
	}
	for _, line := range h.Ledger {
		if !line.End {
			c.Executions++
		}
	}
	last := ""
	for _, leader := range h.Leaders {
		if leader.Name == "" {
			continue
		}
		if last != "" && leader.Name != last {
			c.LeaderChanges++
		}
		last = leader.Name
	}
}

// String returns the counts on one line.
func (c Counts) String() string {
	return fmt.Sprintf("%d calls (%d unknown), %d runs, %d executions, %d faults, %d leader changes, %d snapshot installs",
		c.Calls, c.Unknown, c.Runs, c.Executions, c.Faults, c.LeaderChanges, c.SnapshotInstalls)
}

// Line returns the verdict on a run in one line.
func Line(h *history.History, verdicts []check.Verdict) string {
	verdict := "pass"
	if failed := check.Failed(verdicts); len(failed) > 0 {
		verdict = "FAIL " + strings.Join(failed, ", ")
	}
	var counts Counts
	counts.Add(h)
	mixed := ""
	if h.Releases != nil {
		mixed = " of both releases"
	}
	return fmt.Sprintf("seed %d, %d servers%s, %s: %s; %s", h.Seed, h.Servers, mixed, h.Duration, verdict, counts)
}

// Text returns the counts of calls, attempts and faults, and each checker's verdict.
func Text(h *history.History, verdicts []check.Verdict) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	calls, attempts, faults := map[history.Kind]map[history.Outcome]int{}, map[string]int{}, map[string]int{}
	for _, c := range h.Calls {
		if calls[c.Kind] == nil {
			calls[c.Kind] = map[history.Outcome]int{}
		}
		calls[c.Kind][c.Outcome]++
	}
	for _, run := range h.Runs {
		for _, job := range run.Jobs {
			for _, a := range job.Attempts {
				attempts[cmp.Or(string(a.Outcome), "running")]++
			}
		}
	}
	for _, f := range h.Faults {
		faults[f.Name]++
	}
	fmt.Fprintf(table, "%s\n\ncall\tok\tfailed\tunknown\n", Line(h, verdicts))
	for _, kind := range slices.Sorted(maps.Keys(calls)) {
		n := calls[kind]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", kind, n[history.OK], n[history.Failed], n[history.Unknown])
	}
	fmt.Fprintf(table, "\nattempts: %s\nfaults: %s\n", tally(attempts), tally(faults))
	fmt.Fprintf(table, "archived: %d runs, and %d of %d audit records\n", h.Archive.Runs, h.Archive.Records, len(h.Archive.Trail))
	if len(h.LeftOut) > 0 {
		fmt.Fprintf(table, "left out, for want of network namespaces: %s\n", strings.Join(h.LeftOut, ", "))
	}
	if r := h.Releases; r != nil {
		fmt.Fprintf(table, "releases: %d starts of the first and %d of this one; upgraded at %s\n", r.OldStarts, r.NewStarts, r.UpgradedAt.Round(time.Second))
		fmt.Fprintf(table, "clients left out, for the first release's sake: %s\n", strings.Join(r.LeftOut, ", "))
		fmt.Fprintf(table, "faults left out until the upgrade: %s\n", cmp.Or(strings.Join(r.UntilUpgrade, ", "), "none"))
	}
	if len(h.Stalls) > 0 {
		fmt.Fprintf(table, "the machine stalled %d times for over %s\n", len(h.Stalls), history.StallThreshold)
	}
	fmt.Fprint(table, "\nchecker\tverdict\tcases\tclaim\n")
	for _, v := range verdicts {
		verdict := "pass"
		if len(v.Violations) > 0 {
			verdict = fmt.Sprintf("FAIL (%d)", len(v.Violations))
		} else if v.Skipped {
			verdict = "not judged"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", v.Name, verdict, v.Examined, v.Claim)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return text.String() + Violations(verdicts)
}

// Violations returns the first few violations that each checker found.
func Violations(verdicts []check.Verdict) string {
	var text strings.Builder
	for _, v := range verdicts {
		for _, violation := range v.Violations[:min(len(v.Violations), shownViolations)] {
			fmt.Fprintf(&text, "\n%s: %s\n", v.Name, violation)
		}
	}
	return text.String()
}

func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(name, " ", counts[name]))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
