package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// auditLine is what the records of like writes have in common.
type auditLine struct{ tenant, action, target string }

// lineOf returns the line that a call leaves if it changes something. That is zero for a
// read, and for a write whose client does not keep whether it did.
func lineOf(c history.Call) auditLine {
	line := auditLine{tenant: cmp.Or(c.Tenant, spec.DefaultTenant), target: c.Key}
	switch c.Kind {
	case history.Submit, history.Extend, history.Cancel, history.Retry, history.Approve, history.Reject:
		if line.action = "run." + string(c.Kind); c.Job != "" {
			line.action, line.target = "job."+string(c.Kind), c.Key+"/"+c.Job
		}
	case history.Put:
		line.action = "kv.set"
	case history.TokenPut:
		line.action, line.target = "kv.set", history.SharedKey
	case history.Grant, history.Revoke:
		line.tenant = ""
		fallthrough
	case history.Delete, history.DeleteRun, history.SetSecret, history.Stop, history.Restart:
		line.action = strings.Replace(string(c.Kind), "-", ".", 1)
	default:
		return auditLine{}
	}
	return line
}

// recordsOf bounds the records that the tries of one request leave: none or one.
func (e *evidence) recordsOf(tries []history.Call) (least, most int) {
	// Format 1 has no trail.
	early := false
	for _, c := range tries {
		early = early || e.Releases != nil && c.Began.At <= e.Releases.UpgradedAt
	}
	for _, c := range tries {
		switch {
		case c.Outcome == history.Failed:
		case c.Outcome == history.OK && (c.Kind == history.Submit || c.Kind == history.Extend) && !c.Answer.Created:
			return 0, 0
		case c.Outcome == history.Unknown, early, c.Kind == history.Cancel && c.Answer.Jobs == 0:
			most = 1
		default:
			return 1, 1
		}
	}
	return 0, most
}

// audit counts the records of each line against the requests that must, and that may,
// have made one.
func audit(e *evidence, v *Verdict) {
	tries, secrets := map[string][]history.Call{}, map[string]bool{}
	for _, c := range e.Calls {
		if lineOf(c) != (auditLine{}) {
			tries[c.Request] = append(tries[c.Request], c)
		}
		if c.Kind == history.SetSecret {
			secrets[c.Value] = true
		}
	}
	least, most, found := map[auditLine]int{}, map[auditLine]int{}, map[auditLine]int{}
	for _, request := range tries {
		line := lineOf(request[0])
		sure, possible := e.recordsOf(request)
		least[line] += sure
		most[line] += possible
		v.Examined += sure
	}
	for _, record := range e.Archive.Trail {
		found[auditLine{record.Tenant, record.Action, record.Target}]++
		text := fmt.Sprintln(record.By, record.Action, record.Target, record.Run, record.Detail)
		for secret := range secrets {
			if strings.Contains(text, secret) {
				v.violate("the record of %s %s shows the secret %s", record.Action, record.Target, secret)
			}
		}
	}
	for line := range most {
		if n := found[line]; n < least[line] {
			v.violate("%s %s in %q was acknowledged %d times, and has %d records", line.action, line.target, line.tenant, least[line], n)
		} else if n > most[line] {
			v.violate("%s %s in %q has %d records, and at most %d requests can have done it", line.action, line.target, line.tenant, n, most[line])
		}
	}
}
