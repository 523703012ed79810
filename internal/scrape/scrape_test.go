package scrape_test

import (
	"slices"
	"testing"

	"github.com/titan/titan/internal/scrape"
)

func TestValues(t *testing.T) {
	const text = "first 1\n# HELP term The term 9\nterm_changes 7\nraft_term 8\nterm 2.5e+06\njobs{state=\"queued\"} 3\n"
	if got, err := scrape.Values(text, "term", "first"); err != nil || !slices.Equal(got, []float64{2.5e6, 1}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := scrape.Values(text, "jobs"); err == nil {
		t.Errorf("a metric with labels gave %v", got)
	}
}
