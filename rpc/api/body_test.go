package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/titan/titan/spec"
)

func callWith(body io.Reader) *call {
	return &call{route: &route{}, w: httptest.NewRecorder(), r: httptest.NewRequest(http.MethodPost, "/", body)}
}

func TestDecodeNamesTheFault(t *testing.T) {
	for body, want := range map[string]string{
		``:                              "needs a JSON body",
		`{"id": "a"`:                    "ends in the middle",
		`{"id": "a"} {}`:                "at byte 12",
		`{"id": "a", "id": "b"}`:        "duplicate",
		`{"ID": "a"}`:                   `unknown key "ID"`,
		"{\"id\": \"caf\xe9\"}":         "invalid UTF-8",
		`{"id": 7}`:                     `at "/id": a number is not the right type`,
		`[]`:                            "a list is not the right type",
		"jobs:\n  - id: a":              "not valid JSON",
		`{"workflow": {"x": 1}}`:        `unknown key "x" at "/workflow"`,
		`{"params": {"N": 1}, "id": 7}`: `at "/id": a number is not the right type`,
		`{"params": {"DAY": ["a"]}}`:    `at "/params/DAY"`,
		`{"workflow": {"jobs": [{}, {"timeout": "soon"}]}}`: `at "/workflow/jobs/1/timeout"`,
	} {
		_, err := decode[spec.Submission](callWith(strings.NewReader(body)))
		if err == nil || problemOf(err).Code != spec.CodeInvalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want mention of %q", body, err, want)
		}
	}
}

func TestDecodeTakesNumbersAndTruthValuesAsSpelled(t *testing.T) {
	const values = `{"A": 5, "B": 1.10, "C": true, "D": -1e400, "E": "x"}`
	s, err := decode[spec.Submission](callWith(strings.NewReader(`{"params": ` + values +
		`, "workflow": {"params": {"N": 1.0, "R": null}, "jobs": [{"env": ` + values + `, "args": [7, false]}]}}`)))
	if err != nil {
		t.Fatal(err)
	}
	const want = "map[A:5 B:1.10 C:true D:-1e400 E:x]"
	w := s.Workflow
	if got := fmt.Sprintln(s.Params, w.Jobs[0].Env, w.Jobs[0].Args, *w.Params["N"], w.Params["R"]); got != want+" "+want+" [7 false] 1.0 <nil>\n" {
		t.Errorf("got %s", got)
	}
}

func TestDecodeQuotesNoLibrary(t *testing.T) {
	for body, want := range map[string]string{
		`{"from": "2026-03-01"}`: `bad value at "/from": write a time such as 2026-03-01T08:00:00Z`,
		`{"parallel": 1.5}`:      `bad value at "/parallel": 1.5 is not a whole number, or is out of range`,
	} {
		if _, err := decode[spec.Backfill](callWith(strings.NewReader(body))); fmt.Sprint(err) != want {
			t.Errorf("%s gave %v", body, err)
		}
	}
}

func TestDecodeTakesJSONAsEditorsSaveIt(t *testing.T) {
	const clean = "{\n\"value\": \"café\"\n}"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, body := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean+"\n", "\n", "\r\n"), utf16} {
		if got, err := decode[spec.ValueWrite](callWith(strings.NewReader(body))); err != nil || !reflect.DeepEqual(got, spec.ValueWrite{Value: "café"}) {
			t.Errorf("%q gave %+v, %v", body, got, err)
		}
	}
}

func TestBodyOfUnknownLengthIsCutOffAtTheLimit(t *testing.T) {
	for size, want := range map[int]error{100: nil, 101: errBodyTooLarge} {
		c := callWith(io.MultiReader(strings.NewReader(strings.Repeat("x", size))))
		if err := c.readBody(100, errBodyTooLarge); !errors.Is(err, want) {
			t.Errorf("%d bytes gave %v", size, err)
		}
	}
}

func FuzzSubmission(f *testing.F) {
	f.Add(`{"workflow": {"jobs": [{"id": "a", "command": ["x"], "each": {"range": 2}, "timeout": 5, "max_losses": "unlimited"}]}}`)
	f.Add(`{"source": "jobs: [{id: a, type: gate}]", "params": {"A": ""}}`)
	f.Add("\xff\xfe{\x00}")
	f.Add(`{"workflow": {"jobs": [null], "on_failure": {}, "defaults": null}}`)
	f.Fuzz(func(t *testing.T, body string) {
		s, _, err := callWith(strings.NewReader(body)).submission(false)
		if err == nil && len(s.Workflow.Jobs) == 0 || err != nil && problemOf(err).Status >= 500 {
			t.Errorf("%q gave %+v, %v", body, s, err)
		}
	})
}

func BenchmarkLargestSubmission(b *testing.B) {
	var body strings.Builder
	body.WriteString(`{"workflow": {"jobs": [{"id": "j0", "command": "true"}`)
	for i := 1; i < spec.MaxRunJobs; i++ {
		fmt.Fprintf(&body, `, {"id": "j%d", "command": "true", "depends_on": ["j%d"]}`, i, i/2)
	}
	body.WriteString("]}}")
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := callWith(strings.NewReader(body.String())).submission(false); err != nil {
			b.Fatal(err)
		}
	}
}
