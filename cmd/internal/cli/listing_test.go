package cli

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

var names = listing[named]{header: "NAME END", row: func(n named) []string { return []string{n.Name, "."} }}

// pagesOf serves one page for each group of names, all with a warning, and then fails with
// last unless that is nil.
func pagesOf(last error, groups ...[]named) func(client.Paging) (spec.Page[named], error) {
	return func(p client.Paging) (spec.Page[named], error) {
		i, _ := strconv.Atoi(p.Cursor) // the first is empty
		if i == len(groups) {
			return spec.Page[named]{}, last
		}
		return spec.Page[named]{Items: groups[i], Next: strconv.Itoa(i + 1), Warning: "a part is lost"}, nil
	}
}

func TestAListOfSeveralPagesIsOneListWithOneWarning(t *testing.T) {
	var array strings.Builder
	if err := writeJSON(&array, []named{{"longest"}, {"<b>"}, {"c"}}); err != nil {
		t.Fatal(err)
	}
	for asJSON, want := range map[bool]string{true: array.String(), false: "NAME     END\nlongest  .\n<b>      .\nc        .\n"} {
		var stdout, stderr strings.Builder
		s := &shell{stdout: &stdout, screen: display.NewScreen(&stderr), json: asJSON}
		_, err := names.print(s, 0, pagesOf(nil, nil, []named{{"longest"}, {"<b>"}}, nil, []named{{"c"}}))
		if err != nil || stdout.String() != want || stderr.String() != "warning: a part is lost\n" {
			t.Errorf("got %v, and printed\n%s%s", err, &stdout, &stderr)
		}
	}
}

func TestAListThatFailsMidwayIsNoValidJSON(t *testing.T) {
	var stdout strings.Builder
	s := &shell{stdout: &stdout, screen: display.NewScreen(io.Discard), json: true}
	_, err := names.print(s, 0, pagesOf(client.ErrUnreachable, []named{{"a"}}))
	if !errors.Is(err, client.ErrUnreachable) || json.Valid([]byte(stdout.String())) {
		t.Errorf("got %v, and printed\n%s", err, &stdout)
	}
}

func TestAListEndsWithItsReader(t *testing.T) {
	reader, writer := io.Pipe()
	_ = reader.Close() // it never fails
	s := &shell{stdout: writer, screen: display.NewScreen(io.Discard)}
	if _, err := names.print(s, 0, pagesOf(errors.New("the second page was read"), []named{{"a"}})); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}
