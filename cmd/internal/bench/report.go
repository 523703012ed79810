package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"
)

// report is a scenario's figures, in the order to show them.
type report []figure

// figure has its unit in its name, which is its key in JSON.
type figure struct {
	name  string
	value float64
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (r report) write(w io.Writer, asJSON bool) error {
	if asJSON {
		values := map[string]float64{}
		for _, f := range r {
			values[f.name] = f.value
		}
		return json.NewEncoder(w).Encode(values)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range r {
		decimals := 3
		if f.value == math.Trunc(f.value) || f.value >= 1000 {
			decimals = 0
		}
		fmt.Fprintf(table, "%s\t%.*f\n", strings.ReplaceAll(f.name, "_", " "), decimals, f.value)
	}
	return table.Flush()
}
