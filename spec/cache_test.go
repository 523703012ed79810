package spec_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/spec"
)

func TestCacheIsReadAlikeFromAFileAndFromJSON(t *testing.T) {
	for text, want := range map[string]spec.Cache{"true": {}, "false": {Off: true}, `{"ttl":"2h"}`: {TTL: spec.Duration(2 * time.Hour)}} {
		w, _, err := spec.ParseWorkflow("", []byte("jobs: [{id: a, command: x, cache: "+text+"}]"))
		if err != nil {
			t.Fatal(err)
		}
		var decoded spec.Cache
		written, _ := json.Marshal(w.Jobs[0].Cache)
		if err := json.Unmarshal(written, &decoded); err != nil || decoded != want || *w.Jobs[0].Cache != want || string(written) != text {
			t.Errorf("%s was read as %+v, written as %s and read again as %+v: %v", text, w.Jobs[0].Cache, written, decoded, err)
		}
	}
	for _, text := range []string{`"7d"`, `{"ttl":0}`, `{"tll":"1h"}`, `[]`} {
		if json.Unmarshal([]byte(text), new(spec.Cache)) == nil {
			t.Errorf("%s was taken", text)
		}
	}
}

func TestCacheWhereItCannotWork(t *testing.T) {
	for text, want := range map[string]string{
		"jobs: [{id: a, command: x, cache: 7d}]":                                                     "true, false or {ttl: 7d}",
		"jobs: [{id: a, command: x, cache: {ttl: 0}}]":                                               "cache: false",
		"jobs: [{id: a, type: gate, cache: true}]":                                                   "type run",
		"jobs: [{id: a, type: service, port: 80, command: x, cache: true}]":                          "type run",
		"{on_failure: {command: x, cache: true}, jobs: [{id: a, command: x}]}":                       "on_failure is one command",
		"jobs: [{id: a, command: x, cache: true}, {id: b, command: x, depends_on: a, affinity: on}]": "files in the workspace",
	} {
		_, warnings, err := spec.ParseWorkflow("", []byte(text))
		said := fmt.Sprint(err, warnings)
		if !strings.Contains(said, want) {
			t.Errorf("%s gave %s", text, said)
		}
	}
	_, warnings, err := spec.ParseWorkflow("", []byte(`{defaults: {cache: true, affinity: true}, jobs: [{id: a, command: x, artifacts: f},
		{id: b, command: x, depends_on: a, inputs: {F: a/f}}, {id: c, type: gate, depends_on: b}]}`))
	if err != nil || len(warnings) > 0 {
		t.Errorf("files that are passed as inputs gave %v, %v", err, warnings)
	}
}
