package index

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/fsm/view"
)

// terms are what a row is found by. Each is the hash of a field and a value, so no text of
// a user's reaches the syntax of a query. Two that collide only make the filter turn a row down.
type terms []string

const (
	// longestGram is the length of the parts of a name that are terms. The shorter ones are too.
	longestGram = 3
	// maxQueryTerms is ample to narrow a search down, and keeps the query small.
	maxQueryTerms = 32
)

func term(field, value string) string {
	hash := fnv.New64a()
	hash.Write([]byte(field + "\x00" + value))
	return strconv.FormatUint(hash.Sum64()%(1<<40), 36)
}

// add adds those of the values that are not empty.
func (t *terms) add(field string, values ...string) {
	for _, value := range values {
		if value != "" {
			*t = append(*t, term(field, value))
		}
	}
}

func (t *terms) addGrams(text string, length int) {
	for i := 0; i+length <= len(text); i++ {
		t.add("gram", text[i:i+length])
	}
}

func (t terms) document() string { return strings.Join(t, " ") }

// all returns the query for the rows that have each of the terms.
func (t terms) all() string {
	slices.Sort(t)
	t = slices.Compact(t)
	return t[:min(len(t), maxQueryTerms)].joined(" AND ")
}

func (t terms) joined(operator string) string {
	if len(t) == 0 {
		return ""
	}
	return `("` + strings.Join(t, `"`+operator+`"`) + `")`
}

// termsOfFilter leaves out the search.
func termsOfFilter(tenant string, f *view.RunFilter) (t terms) {
	t.add("tenant", tenant)
	t.add("state", string(f.State))
	t.add("workflow", f.Workflow)
	t.add("schedule", f.Schedule)
	t.add("correlation", f.CorrelationID)
	t.add("by", f.By)
	t.add("label", f.Labels...)
	t.add("param", f.Params...)
	return t
}

func termsOfRun(r *record.Run) terms {
	t := termsOfFilter(r.Tenant, &view.RunFilter{
		State: r.State, Workflow: r.Workflow, Schedule: r.Schedule, CorrelationID: r.CorrelationID, By: r.By, Labels: r.Labels, Params: r.Params,
	})
	for length := 1; length <= longestGram; length++ {
		t.addGrams(strings.ToLower(r.ID), length)
		t.addGrams(strings.ToLower(r.Workflow), length)
	}
	for phase, n := range r.Counts {
		if n > 0 {
			t.add("jobs", string(record.Phase(phase).State()))
		}
	}
	if r.Dead > 0 {
		t.add("jobs", "dead")
	}
	return t
}

func termsOfAuditFilter(f *view.AuditFilter) (t terms) {
	t.add("by", f.By)
	t.add("run", f.Run)
	t.add("action", f.Action)
	return t
}

func termsOfAudit(a *record.Audit) terms {
	return append(termsOfAuditFilter(&view.AuditFilter{By: a.By, Run: a.Run, Action: a.Action}), term("tenant", a.Tenant))
}
