package spec

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

func TestTheSchemaHasEveryFieldAndNoOther(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(WorkflowSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	job := maps.Clone(schema.Defs["job"].Properties)
	maps.Copy(job, schema.Defs["options"].Properties)
	for of, properties := range map[reflect.Type]map[string]*jsonschema.Schema{
		reflect.TypeFor[Workflow]():    schema.Properties,
		reflect.TypeFor[Job]():         job,
		reflect.TypeFor[JobOptions]():  schema.Defs["options"].Properties,
		reflect.TypeFor[Concurrency](): schema.Defs["concurrency"].Properties,
	} {
		if got, want := sortedKeys(properties), sortedKeys(fieldsOf(of)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", of, got, want)
		}
	}

	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	check := func(source []byte) error {
		var value any
		if err := yaml.Unmarshal(source, &value); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(value)
	}
	java, err := os.ReadFile("testdata/java.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, good := range [][]byte{java, []byte("x-a: 1\ndefaults: {timeout: 1h30m}\non_failure: x\njobs: [{id: a, command: [x], each: {range: 2}, x-b: 1}]")} {
		if err := check(good); err != nil {
			t.Error(err)
		}
	}
	for _, bad := range []string{"jobs: [{id: a, comand: x}]", "jobs: [{command: x}]", "jobs: [{id: a, env: {TITAN_A: b}}]", "defaults: {id: a}\njobs: [{id: a}]"} {
		if check([]byte(bad)) == nil {
			t.Errorf("the schema accepts %s", bad)
		}
	}
}
