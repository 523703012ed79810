package view

import (
	"encoding/base64"
	"iter"
	"strconv"

	"github.com/titan/titan/spec"
)

// The length of a page when none is asked for, and the most that can be.
const (
	defaultPageLength = 100
	maxPageLength     = 10_000
)

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is the Next of the page before, or empty for the first.
	Cursor string
	Limit  int
}

func (p Paging) length() int {
	if p.Limit <= 0 {
		return defaultPageLength
	}
	return min(p.Limit, maxPageLength)
}

// number returns the cursor of a list that is ordered by number.
func (p Paging) number(first uint64) (uint64, error) {
	if p.Cursor == "" {
		return first, nil
	}
	n, err := strconv.ParseUint(p.Cursor, 36, 64)
	if err != nil {
		return 0, badCursor()
	}
	return n, nil
}

func numberCursor(n uint64) string { return strconv.FormatUint(n, 36) }

func badCursor() error {
	return spec.Errorf(spec.CodeInvalid, "the cursor is not one that this list gave out")
}

// listByName pages through the records whose keys start with prefix, less those
// that show turns down.
func listByName[R, V any](scan func(prefix, from string) iter.Seq2[string, R], prefix string, p Paging, show func(R) (V, bool)) (spec.Page[V], error) {
	page := spec.Page[V]{Items: []V{}}
	from, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return page, badCursor()
	}
	for rest, stored := range scan(prefix, string(from)) {
		if len(page.Items) == p.length() {
			page.Next = base64.RawURLEncoding.EncodeToString([]byte(rest))
			break
		}
		if item, ok := show(stored); ok {
			page.Items = append(page.Items, item)
		}
	}
	return page, nil
}
