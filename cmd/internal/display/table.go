package display

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// maxCell keeps one long value from widening every row.
const maxCell = 200

// Table writes rows in aligned columns under a header of words separated by
// spaces. An empty cell shows as "-", so that columns can be counted.
func Table[T any](w io.Writer, header string, items []T, row func(T) []string) error {
	return NewTableWriter(w, header, row).Add(items)
}

// TableWriter writes a Table in parts. A part can widen the columns, and none narrows them.
type TableWriter[T any] struct {
	w   io.Writer
	row func(T) []string
	// header is nil once it has been written.
	header []string
	widths []int
}

// NewTableWriter returns one that writes nothing before the first Add.
func NewTableWriter[T any](w io.Writer, header string, row func(T) []string) *TableWriter[T] {
	names := strings.Fields(header)
	return &TableWriter[T]{w: w, row: row, header: names, widths: make([]int, len(names))}
}

// Add writes a row for each item.
func (t *TableWriter[T]) Add(items []T) error {
	var rows [][]string
	if t.header != nil {
		rows, t.header = append(rows, t.header), nil
	}
	for _, item := range items {
		rows = append(rows, t.row(item))
	}
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = cmp.Or(Shorten(Line(cell), maxCell), "-")
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cells[i]))
		}
	}
	buffer := bufio.NewWriter(t.w)
	for _, cells := range rows {
		last := len(cells) - 1
		for i, cell := range cells[:last] {
			fmt.Fprintf(buffer, "%-*s  ", t.widths[i], cell)
		}
		fmt.Fprintln(buffer, cells[last])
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
