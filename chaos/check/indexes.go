package check

import "github.com/titan/titan/chaos/history"

// indexes compares what the servers, at one index of the log, answered by themselves. It
// also holds a workflow's statistics against the runs that were read one by one.
func indexes(e *evidence, v *Verdict) {
	ended := map[string]int{}
	for _, run := range e.Runs {
		if run.State.Ended() {
			ended[run.Workflow]++
		}
	}
	first, servers := map[string]history.Reply{}, map[string]bool{}
	for _, r := range e.Archive.Replies {
		v.Examined++
		servers[r.Server] = true
		if other, seen := first[r.Path]; !seen {
			first[r.Path] = r
		} else if other.Digest != r.Digest {
			v.violate("%s and %s differ on %s, and count %d and %d", other.Server, r.Server, r.Path, other.Count, r.Count)
		}
		if r.Workflow != "" && r.Count != ended[r.Workflow] {
			v.violate("%s sums up %d runs of %s, and %d have ended", r.Server, r.Count, r.Workflow, ended[r.Workflow])
		}
		if r.Warning != "" {
			v.violate("%s warns on %s: %s", r.Server, r.Path, r.Warning)
		}
	}
	if len(servers) < e.Servers {
		v.violate("only %d of %d servers answered from their index", len(servers), e.Servers)
	}
}
