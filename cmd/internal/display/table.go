package display

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// maxCell keeps one long value from widening every row.
const maxCell = 200

// Table writes rows in aligned columns under a header of words separated by
// spaces. An empty cell shows as "-", so that columns can be counted.
func Table[T any](w io.Writer, header string, items []T, row func(T) []string) error {
	buffer := bufio.NewWriter(w)
	table := tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(Shorten(Line(cell), maxCell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return buffer.Flush()
}

// Fields writes pairs of a label and a value, leaving out the empty values.
func Fields(w io.Writer, pairs ...string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			fmt.Fprintf(table, "%s:\t%s\n", Line(pair[0]), Line(pair[1]))
		}
	}
	return table.Flush()
}
