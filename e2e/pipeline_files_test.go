package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestPipelineShipsFilesThroughFailover(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 2})
	p.WriteFile("app/data/words.txt", "shipped")
	p.WriteFile("app/private.key", "stays behind")
	p.WriteFile("app/.titanignore", "*.key\n")
	p.WriteFile("app/.git/HEAD", "stays behind")
	p.WriteFile("app/bin/first.sh", `note "first $(basename "$PWD") $(cat ../data/words.txt) [$1] [$2]"; hold first`)
	p.WriteFile("app/bin/second", "#!/bin/sh\nnote \"second $(cat data/words.txt)\" $(ls -A)\n")
	file := p.WriteFile("app/flow.yaml", `
name: shipping
project: true
jobs:
  - {id: first, file: bin/first.sh, args: ["a b", "$HOME"], requirement: "host:w1"}
  - {id: second, command: ./bin/second, depends_on: first, requirement: "host:w2"}
`)
	p.MustCLI("workflow", "apply", file)
	p.MustCLI("job", "submit", file, "--id", "ship")
	// From here on only the cluster has the files, and w2 has not fetched them.
	if err := os.RemoveAll(p.Dir + "/app"); err != nil {
		t.Fatal(err)
	}
	p.awaitNote("hold first")
	p.failOver()
	p.release("first")
	p.awaitRun("ship", spec.RunCompleted)
	p.MustCLI("workflow", "start", "shipping", "--wait")

	p.wantNoted("first ", "bin shipped [a b] [$HOME]", "bin shipped [a b] [$HOME]")
	for _, listing := range p.noted("second ") {
		if words := strings.Fields(listing); words[0] != "shipped" || slices.Contains(words, "private.key") || slices.Contains(words, ".git") {
			t.Errorf("the second job saw %q", listing)
		}
	}
	if got := len(p.noted("second ")); got != 2 {
		t.Errorf("the second job ran %d times in two runs", got)
	}

	missing := p.WriteFile("other/flow.yaml", "jobs: [{id: a, file: absent.sh}]")
	p.wantRefusal(2, []string{"job", "submit", missing}, "absent.sh")
}

func TestPipelineWrittenForJavaTitan(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1})
	p.AddWorker("--tags", "gpu")
	train := "train.sh"
	p.WriteFile("java/train.sh", `note "train $TITAN_WORKER"`)
	if _, err := exec.LookPath("python3"); err == nil {
		train = "train.py"
		p.WriteFile("java/train.py", "import os\nos.system('note train ' + os.environ['TITAN_WORKER'])\n")
	}
	p.WriteFile("java/prepare.sh", `note "prepare [$1] [$2] [$3]"`)
	p.WriteFile("java/report.sh", `note "report $TITAN_WORKER"`)
	p.MustCLI("job", "submit", "--id", "java", p.WriteFile("java/agent.yaml", `
name: "ml-pipeline"
version: 1.0
project: true
jobs:
  - id: "PREPARE"
    type: "RUN"
    file: "prepare.sh"
    args: "--rows 'ten thousand' 010"
    requirement: null
    priority: 5
  - id: "TRAIN"
    type: "run"
    file: "`+train+`"
    requirement: "GPU"
    depends_on: ["PREPARE"]
    delay: 1
    hitl_message: "Publish the model?"
    max_wait_seconds: 3600
  - id: "REPORT"
    type: "Run"
    file: "report.sh"
    requirement: "GENERAL"
    affinity: true
    depends_on: ["TRAIN"]
`))
	gate := p.awaitJob("java", "TRAIN", spec.JobApproval)
	if gate.Approval == nil || gate.Approval.Message != "Publish the model?" {
		t.Errorf("the gate asks %+v", gate.Approval)
	}
	p.failOver()
	p.WaitHealthy()
	p.wantNoted("report ")
	p.MustCLI("job", "approve", "java/TRAIN")
	p.awaitRun("java", spec.RunCompleted)
	p.wantNoted("", "prepare [--rows] [ten thousand] [010]", "train w2", "report w2")
}
