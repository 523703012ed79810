package api

import (
	"strings"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

// finishJobViews makes the state's view of jobs fit to be an answer.
func (c *call) finishJobViews(r reader, jobs []spec.JobStatus) {
	c.mask(r.runs, jobs)
	if _, leading, _ := c.api.node.Leader(); leading {
		explainUnhealthy(r, c.tenant, jobs, func(worker string) bool {
			condition, _ := c.api.config.Scheduler.Condition(worker)
			return condition.Trouble.Reason != ""
		})
	}
}

// explainUnhealthy corrects the reason of jobs that a free slot would not help.
func explainUnhealthy(r reader, tenant string, jobs []spec.JobStatus, unhealthy func(worker string) bool) {
	reasons := map[string]string{}
	for i := range jobs {
		job := &jobs[i]
		if job.Reason != fsm.ReasonNoSlot {
			continue
		}
		tags := strings.Join(job.Requirement, "\x00")
		reason, known := reasons[tags]
		if !known {
			reason = r.live.OnlyUnhealthy(fsm.Requirements{Tenant: tenant, Tags: job.Requirement}, unhealthy)
			reasons[tags] = reason
		}
		if reason != "" {
			job.Reason = reason
		}
	}
}
