package check

import (
	"slices"
	"strings"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// secrets requires each job to have got a value of its own tenant that had not
// been replaced before the job could start, and no answer, log or blob to hold a value.
func secrets(e *evidence, v *Verdict) {
	for _, run := range e.SecretRuns {
		if run.State != spec.RunCompleted {
			v.violate("%s of %s ended as %q", run.Run, run.Tenant, run.State)
		}
		writes := slices.DeleteFunc(slices.Clone(e.tenantCalls[run.Tenant]), func(c history.Call) bool { return c.Kind != history.SetSecret })
		for job, released := range run.Released {
			values := e.observed[jobKey{run.Label, job}]
			if len(values) == 0 {
				v.violate("%s/%s of %s never got to read its secret", run.Run, job, run.Tenant)
			}
			for _, value := range values {
				v.Examined++
				if fault := faultOfSecret(writes, value, released); fault != "" {
					v.violate("%s/%s of %s got the secret %s, %s", run.Run, job, run.Tenant, value, fault)
				}
			}
		}
	}
	neverShown(e, v)
}

// faultOfSecret relies on each write being answered before the next is sent.
func faultOfSecret(writes []history.Call, value string, released history.Moment) string {
	own := slices.IndexFunc(writes, func(c history.Call) bool { return c.Value == value && c.Outcome != history.Failed })
	if own < 0 {
		return "which its tenant never set"
	}
	for _, c := range writes[own:] {
		if c.Value != value && c.Outcome == history.OK && c.Ended.At <= released.At {
			return "which " + c.Value + " had replaced"
		}
	}
	return ""
}

func neverShown(e *evidence, v *Verdict) {
	for _, line := range e.LoggedSecrets {
		v.violate("a secret is in the log of %s", line)
	}
	for _, file := range e.Store.WithSecrets {
		v.violate("a secret is in the blob %s", file)
	}
	if e.Store.Blobs > 0 && e.Store.Masked == 0 {
		v.violate("no log was found in %d blobs, so the search for secrets cannot read them", e.Store.Blobs)
	}
	values := map[string]bool{}
	for _, c := range e.Calls {
		if c.Kind == history.SetSecret {
			values[c.Value] = true
		}
	}
	for _, c := range e.Calls {
		for value := range values {
			if strings.Contains(c.Answer.Value, value) || strings.Contains(c.Error, value) {
				v.violate("the answer to a %s of %s shows the secret %s", c.Kind, c.Key, value)
			}
		}
	}
}
