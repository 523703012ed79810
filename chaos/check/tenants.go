package check

import (
	"strings"

	"github.com/titan/titan/chaos/history"
)

// tenants requires that a tenant's token is refused what is another's, is shown
// nothing with another's mark, finds its own things as it left them, and writes
// nothing once it is revoked.
func tenants(e *evidence, v *Verdict) {
	for tenant, calls := range e.tenantCalls {
		revoked := map[string]history.Moment{}
		for _, c := range calls {
			if c.Outcome != history.OK && c.Code == "" {
				continue
			}
			switch c.Kind {
			case history.Trespass:
				v.Examined++
				if c.Outcome == history.OK {
					v.violate("the token of %s was allowed %s", tenant, c.Key)
				}
			case history.View:
				v.Examined++
				if !strings.Contains(c.Answer.Value, c.Value) {
					v.violate("%s left %s at %s, and found %s%s", tenant, c.Value, c.Key, c.Answer.Value, c.Error)
				}
			case history.Revoke:
				if c.Outcome == history.OK {
					revoked[c.Key] = c.Ended
				}
			case history.TokenPut:
				v.Examined++
				if at, gone := revoked[c.Key]; gone && at.At <= c.Began.At && c.Outcome == history.OK {
					v.violate("%s was revoked at %s, and wrote through %s at %s", c.Key, at.At, c.Server, c.Began.At)
				}
			default:
			}
			ownMarkOnly(e, v, c)
		}
	}
}

func ownMarkOnly(e *evidence, v *Verdict, c history.Call) {
	for other := range e.tenantCalls {
		if other != c.Tenant && strings.Contains(c.Answer.Value+c.Error, history.Mark(other)) {
			v.violate("a %s of %s showed %s something of %s: %s%s", c.Kind, c.Key, c.Tenant, other, c.Answer.Value, c.Error)
		}
	}
}
