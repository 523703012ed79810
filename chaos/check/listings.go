package check

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/titan/titan/chaos/history"
)

const never = time.Duration(math.MaxInt64)

// life bounds when the first run under an id existed.
type life struct {
	workflow string
	// It did not exist before asked, and did from created until doomed. It was gone from
	// deleted on, and no other had its id before reused.
	asked, created, doomed, deleted, reused time.Duration
}

func lives(calls []history.Call) map[string]*life {
	all := map[string]*life{}
	for _, c := range calls {
		if c.Kind != history.Submit && c.Kind != history.DeleteRun {
			continue
		}
		l := all[c.Key]
		if l == nil {
			l = &life{asked: never, created: never, doomed: never, deleted: never, reused: never}
			all[c.Key] = l
		}
		switch ok := c.Outcome == history.OK; {
		case c.Kind == history.DeleteRun:
			if l.doomed = min(l.doomed, c.Began.At); ok {
				l.deleted = min(l.deleted, c.Ended.At)
			}
		case l.doomed != never:
			l.reused = min(l.reused, c.Began.At)
		default:
			if l.asked = min(l.asked, c.Began.At); ok {
				l.workflow, l.created = c.Value, min(l.created, c.Ended.At)
			}
		}
	}
	return all
}

// listings requires each run that existed throughout a paged list to be in it once.
func listings(e *evidence, v *Verdict) {
	byTenant := map[string][]history.Call{}
	for _, c := range e.Calls {
		byTenant[c.Tenant] = append(byTenant[c.Tenant], c)
	}
	known := map[string]map[string]*life{}
	for _, l := range e.Archive.Listings {
		if known[l.Tenant] == nil {
			known[l.Tenant] = lives(byTenant[l.Tenant])
		}
		v.Examined++
		judgeListing(v, l, known[l.Tenant])
	}
}

func judgeListing(v *Verdict, l history.Listing, runs map[string]*life) {
	name := fmt.Sprintf("the list from %s at %s", cmp.Or(l.Stale, "any server"), l.From)
	if l.Warning != "" {
		v.violate("%s warns, though no fault takes every copy of a segment: %s", name, l.Warning)
	}
	// A stale list is only known to be as new as the newest run that it has.
	shown, asOf := map[string]bool{}, l.From
	if l.Stale != "" {
		asOf = 0
	}
	for _, id := range l.Runs {
		if shown[id] {
			v.violate("%s has %s twice", name, id)
		}
		if shown[id] = true; l.Stale != "" && runs[id] != nil && runs[id].asked != never {
			asOf = max(asOf, runs[id].asked)
		}
	}
	for id, run := range runs {
		wanted := (l.Workflow == "" || l.Workflow == run.workflow) && (strings.Contains(id, l.Search) || strings.Contains(run.workflow, l.Search))
		switch {
		case run.created == never:
		case !shown[id] && wanted && run.created < asOf && run.doomed > l.To:
			v.violate("%s lacks %s", name, id)
		case shown[id] && !wanted:
			v.violate("%s has %s, which does not match", name, id)
		case shown[id] && l.Stale == "" && run.deleted < l.From && run.reused > l.To:
			v.violate("%s has %s, which had been deleted", name, id)
		}
	}
}
