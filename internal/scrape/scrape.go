// Package scrape reads values from the text of a server's /metrics, for the
// benchmarks.
package scrape

import (
	"fmt"
	"strconv"
	"strings"
)

// Values returns the samples with the given names, which have no labels.
func Values(text string, names ...string) ([]float64, error) {
	values := make([]float64, len(names))
	for i, name := range names {
		_, rest, found := strings.Cut("\n"+text, "\n"+name+" ")
		if !found {
			return nil, fmt.Errorf("the server has no metric %s", name)
		}
		sample, _, _ := strings.Cut(rest, "\n")
		var err error
		if values[i], err = strconv.ParseFloat(sample, 64); err != nil {
			return nil, fmt.Errorf("read the metric %s: %w", name, err)
		}
	}
	return values, nil
}
