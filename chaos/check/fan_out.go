package check

import (
	"slices"
	"strings"

	"github.com/titan/titan/spec"
)

// fanOut requires that each item ran under its own number, that nothing else
// did, and that an each job completed only if all its items succeeded.
func fanOut(e *evidence, v *Verdict) {
	for key, executions := range e.executions {
		group, _, isItem := strings.Cut(key.job, "@")
		items := e.plan(key).Items
		if !isItem && items == nil {
			continue
		}
		i := slices.Index(e.commands(jobKey{key.run, group}), key)
		for _, x := range executions {
			if i < 0 || x.Item != items[i] {
				v.violate("%s ran with the item %q, and the list is %q", key, x.Item, items)
			}
		}
	}
	for key, plan := range e.planned {
		if plan.Items == nil || e.jobs[key].State != spec.JobCompleted {
			continue
		}
		v.Examined++
		for _, item := range e.commands(key) {
			if !slices.ContainsFunc(e.executions[item], (*execution).succeeded) {
				v.violate("%s completed, but %s never succeeded", key, item)
			}
		}
	}
}
