package process

import (
	"slices"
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
func inherit(own []string) environment {
	own = slices.DeleteFunc(slices.Clone(own), func(pair string) bool { return strings.HasPrefix(pair, "TITAN_") })
	e := environment{pairs: environment{}.with(own), index: map[string]int{}}
	for i, pair := range e.pairs {
		e.index[nameOf(pair)] = i
	}
	return e
}

// with returns the pairs with those of the lists added, of which the last for a
// name wins. The result has room for the mark.
func (e environment) with(lists ...[]string) []string {
	count := 0
	for _, list := range lists {
		count += len(list)
	}
	pairs := append(make([]string, 0, len(e.pairs)+count+1), e.pairs...)
	added := make(map[string]int, count)
	for _, list := range lists {
		for _, pair := range list {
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
	}
	return pairs
}
