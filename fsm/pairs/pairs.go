// Package pairs keeps variables as lists of NAME=VALUE. A list in order of name
// always has the same bytes, which a map has not.
package pairs

import (
	"maps"
	"slices"
	"strings"
)

// Of merges maps, of which the later win, into NAME=VALUE pairs.
func Of(layers ...map[string]string) []string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	if len(merged) == 0 {
		return nil
	}
	list := make([]string, 0, len(merged))
	for name, value := range merged {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

// Map returns the last value of each name.
func Map(list []string) map[string]string {
	if len(list) == 0 {
		return nil
	}
	values := make(map[string]string, len(list))
	for _, pair := range list {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

// Lookup returns the first value of a name.
func Lookup(list []string, name string) (string, bool) {
	for _, pair := range list {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value, true
		}
	}
	return "", false
}
