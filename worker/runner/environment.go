package runner

import (
	"slices"
	"strconv"
	"strings"
)

// environment holds NAME=VALUE pairs, each name once.
type environment struct {
	pairs []string
	index map[string]int
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// inherit returns the worker's environment less TITAN_*, which holds the
// worker's own settings and perhaps a token.
func inherit(own []string, as *account) environment {
	if as != nil {
		own = append(own, "HOME="+as.home, "USER="+as.name, "LOGNAME="+as.name)
	}
	own = slices.DeleteFunc(own, func(pair string) bool { return strings.HasPrefix(pair, "TITAN_") })
	e := environment{pairs: environment{}.with(own), index: map[string]int{}}
	for i, pair := range e.pairs {
		e.index[nameOf(pair)] = i
	}
	return e
}

// with returns the pairs with more added, of which the last for a name wins.
func (e environment) with(more []string) []string {
	pairs := append(make([]string, 0, len(e.pairs)+len(more)+1), e.pairs...)
	added := make(map[string]int, len(more))
	for _, pair := range more {
		name := nameOf(pair)
		i, found := e.index[name]
		if !found {
			i, found = added[name]
		}
		if found {
			pairs[i] = pair
		} else {
			added[name] = len(pairs)
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func (r *Runner) environmentOf(a *Attempt, dir string, inputs []string) []string {
	more := make([]string, 0, 12+len(a.Env)+len(a.Secrets)+len(inputs))
	more = append(more, "PWD="+dir)
	// These come first so that a job can set them, to talk to another cluster.
	if a.Servers != "" {
		more = append(more, "TITAN_SERVER="+a.Servers)
	}
	if len(r.config.CA) > 0 {
		more = append(more, "TITAN_CA="+r.caFile(a.Slot))
	}
	more = slices.DeleteFunc(append(more, a.Env...), func(pair string) bool { return pair == pickedMark })
	more = append(append(more, a.Secrets...), inputs...)
	more = append(more,
		"TITAN_RUN="+a.Run,
		"TITAN_JOB="+a.Job,
		"TITAN_ATTEMPT="+strconv.Itoa(a.Attempt),
		"TITAN_FENCE="+strconv.FormatUint(a.Fence, 10),
		"TITAN_TENANT="+a.Tenant,
		"TITAN_WORKER="+r.config.Name,
		"TITAN_SLOT="+strconv.Itoa(a.Slot),
		"TITAN_OUTPUT="+r.outputFile(a.Slot),
	)
	if a.Port != 0 {
		more = append(more, "TITAN_PORT="+strconv.Itoa(a.Port))
	}
	return r.inherited.with(more)
}

func secretValues(pairs []string) []string {
	var values []string
	for _, pair := range pairs {
		_, value, _ := strings.Cut(pair, "=")
		values = append(values, value)
	}
	return values
}
