package spec_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/titan/titan/spec"
)

const withArtifacts = `jobs:
  - {id: make, command: x, artifacts: [raw.csv, "plots/*.png"]}
  - {id: bare, command: x}
  - {id: ask, type: gate}
  - {id: v1.2, command: x, artifacts: out}
`

func TestMistakesAboutArtifactsHaveALineAndAFix(t *testing.T) {
	reader := func(source string) string {
		return "  - {id: b, command: x, depends_on: [make, bare, ask],\n     inputs: {IN: '" + source + "'}}"
	}
	maker := func(fields string) string { return "  - {id: b,\n     " + fields + "}" }
	for tail, want := range map[string]string{
		maker("command: x, artifacts: [../up]"):                     "outside the job's working directory",
		maker("command: x, artifacts: [/etc/passwd]"):               "outside the job's working directory",
		maker("command: x, artifacts: ['a[']"):                      "not a path or a glob",
		maker("command: x, artifacts: ['!*.tmp']"):                  "list only those to keep",
		maker("type: gate, artifacts: [a]"):                         "a gate runs nothing",
		maker("type: service, port: 1, command: x, artifacts: [a]"): "a service does not end",
		maker("command: x, depends_on: make, each: make/raw.csv"):   "the list must be an output",
		reader("make/raw.txt"):                                      "not among the artifacts of \"make\" (raw.csv, plots/*.png)",
		reader("make/../raw.csv"):                                   "outside the artifacts",
		reader("make/plots/*.png"):                                  "is a glob",
		reader("makes/raw.csv"):                                     `did you mean "make"`,
		reader("/data/raw.csv"):                                     "names no job",
		reader("bare/raw.csv"):                                      `give it artifacts: ["raw.csv"]`,
		reader("ask/raw.csv"):                                       "is a gate",
		reader("b/raw.csv"):                                         "its own artifacts",
		reader("v1.2/out"):                                          "add it to depends_on",
		"on_failure:\n  {command: x, inputs: {IN: makes/raw.csv}}":  `on_failure.inputs: unknown job "makes"`,
	} {
		_, _, err := spec.ParseWorkflow("f.yaml", []byte(withArtifacts+tail))
		refusal, _ := errors.AsType[*spec.Error](err)
		if refusal == nil || len(refusal.Problems) != 1 || refusal.Problems[0].Line != 7 || !strings.Contains(refusal.Problems[0].Message, want) {
			t.Errorf("%s\ngot %+v, want one problem on line 7 with %q", tail, refusal, want)
		}
	}
}

func TestAnInputThatCouldBeEitherIsAFileOnlyIfItIsNoOutput(t *testing.T) {
	const reader = "  - {id: b, command: x, depends_on: [v1.2%s], inputs: {IN: v1.2/out}}\n"
	for more, want := range map[string]string{
		strings.Replace(reader, "%s", "", 1):                                  "v1.2/./out",
		strings.Replace(reader, "%s", ", v1", 1) + "  - {id: v1, command: x}": "v1.2/out",
	} {
		w, _, err := spec.ParseWorkflow("f.yaml", []byte(withArtifacts+more))
		if err != nil || w.Jobs[4].Inputs["IN"] != want {
			t.Errorf("%s\ngot %+v, %v, want %s", more, w, err, want)
		}
	}
}

func TestJobsThatWouldOverwriteEachOthersArtifactsAreWarnedOf(t *testing.T) {
	for fields, want := range map[string]int{"retries: 1": 1, "when: success": 1, "depends_on: make": 0, "dir: other": 0, "each: [a]": 0} {
		_, warnings, err := spec.ParseWorkflow("f.yaml", []byte(withArtifacts+"  - {id: b, command: x, artifacts: ./raw.csv, "+fields+"}"))
		if err != nil || len(warnings) != want {
			t.Errorf("%s: got %v, %v", fields, warnings, err)
		}
	}
}
