package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func TestPipelineOutputsOutliveTheLeader(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1})
	p.submit("outputs", `
jobs:
  - id: early
    command: |
      echo 'rows=1' >> "$TITAN_OUTPUT"
      echo 'rows=a=b "c" $(note spliced)' >> "$TITAN_OUTPUT"
  - id: late
    depends_on: early
    command: hold late; echo total=7 >> "$TITAN_OUTPUT"
  - id: use
    depends_on: late
    inputs: {ROWS: early.rows, TOTAL: late.total}
    command: note "got $ROWS $TOTAL"
  - id: starved
    depends_on: late
    inputs: {X: early.absent}
    command: note starved
`)
	p.awaitNote("hold late")
	// The result of late is made while there is no leader to take it.
	old := p.KillLeader()
	p.release("late")
	p.awaitRun("outputs", spec.RunFailed)
	old.Start()

	p.wantNoted("", "hold late", `got a=b "c" $(note spliced) 7`)
	if got := p.job("outputs", "late").Outputs; len(got) != 1 || got["total"] != "7" {
		t.Errorf("status shows the outputs %v", got)
	}
	p.wantReason(p.awaitJob("outputs", "starved", spec.JobFailed), "absent")

	stranger := p.WriteFile("stranger.yaml", `jobs: [{id: a, command: "true"}, {id: b, command: "true", inputs: {X: a.x}}]`)
	p.wantRefusal(2, []string{"job", "submit", stranger}, "ancestor")
}

func TestPipelineFansOutThroughFailover(t *testing.T) {
	t.Parallel()
	const items = 60
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 2})
	p.submit("fan", `
jobs:
  - id: plan
    command: |
      echo "parts=[$(i=0; while [ $i -lt 59 ]; do printf '"p%d",' $i; i=$((i+1)); done)\"p59\"]" >> "$TITAN_OUTPUT"
      echo 'none=[]' >> "$TITAN_OUTPUT"
  - id: map
    depends_on: plan
    each: plan.parts
    command: |
      if [ "$TITAN_INDEX" -ge 20 ]; then hold map; fi
      note "map $TITAN_INDEX $TITAN_ITEM"
      echo "square=$((TITAN_INDEX * TITAN_INDEX))" >> "$TITAN_OUTPUT"
  - {id: empty, depends_on: plan, each: plan.none, command: note empty}
  - id: reduce
    depends_on: [map, empty]
    inputs: {SQUARES: map.square}
    command: note "reduce $(tr -d '\n' < "$SQUARES")"
`)
	p.awaitNote("hold map")
	p.KillLeader()
	p.release("map")
	p.awaitRun("fan", spec.RunCompleted)

	var want []string
	for i := range items {
		want = append(want, fmt.Sprintf("%d p%d", i, i))
	}
	if got := p.noted("map "); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the items that ran are %q, want each once", got)
	}
	p.wantNoted("empty")
	reduced := p.noted("reduce ")
	if ledger := p.ledger(); len(reduced) != 1 || ledger[len(ledger)-1] != "reduce "+reduced[0] {
		t.Fatalf("reduce did not run once and last: %q", ledger)
	}
	var squares []struct {
		Index              int
		Item, State, Value string
	}
	if err := json.Unmarshal([]byte(reduced[0]), &squares); err != nil || len(squares) != items {
		t.Fatalf("reduce read %s: %v", reduced[0], err)
	}
	for i, got := range squares {
		if got.Index != i || got.Item != "p"+strconv.Itoa(i) || got.State != "completed" || got.Value != strconv.Itoa(i*i) {
			t.Errorf("entry %d is %+v", i, got)
		}
	}
	if item := p.job("fan", "map@7"); item.Item != "p7" || item.Group != "map" {
		t.Errorf("map@7 is %+v", item)
	}
}

func TestPipelineGrowsOnceDespiteARetry(t *testing.T) {
	t.Parallel()
	// With credentials, so that the job has only its own token to do it with.
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true})
	more := p.WriteFile("more.yaml", `
jobs:
  - {id: after-ended, depends_on: seed, command: note after-ended}
  - {id: after-planner, depends_on: [planner, after-ended], command: note after-planner}
`)
	p.submit("grow", `
jobs:
  - {id: seed, command: note seed}
  - id: planner
    depends_on: seed
    retries: 1
    backoff: 0.1
    command: |
      titan job submit '`+more+`' --into "$TITAN_RUN" || exit 1
      hold planner
      [ "$TITAN_ATTEMPT" = 2 ]
`)
	p.awaitNote("hold planner")
	p.awaitNote("after-ended")
	p.KillLeader()
	p.release("planner")
	status := p.awaitRun("grow", spec.RunCompleted)

	if status.Counts[spec.JobCompleted] != 4 {
		t.Errorf("the run has %v, want 4 completed jobs", status.Counts)
	}
	p.wantNoted("after-", "ended", "planner")
	p.wantNoted("hold ", "planner", "planner")
	late := p.WriteFile("late.yaml", `jobs: [{id: late, command: note late}]`)
	p.wantRefusal(1, []string{"job", "submit", late, "--into", "grow"}, "ended")
}

func TestPipelineLogsOfAFanOutAreFollowedFromBeforeItsStart(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 1, Workers: 1})
	p.submit("fan", `
jobs:
  - {id: first, command: hold first}
  - {id: map, depends_on: first, each: [x, y], command: 'echo "<$TITAN_ITEM>"; hold map'}
  - {id: last, depends_on: map, command: hold last}
`)
	p.awaitNote("hold first")
	follow := p.Command("job", "logs", "fan/map", "--follow")
	pipe, err := follow.StdoutPipe()
	if err == nil {
		err = follow.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p.release("first")
	// Both lines come while their jobs are held, so they are followed and not read afterwards.
	var lines []string
	for scanner := bufio.NewScanner(pipe); len(lines) < 2 && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	slices.Sort(lines)
	if want := []string{"map@0 | <x>", "map@1 | <y>"}; !slices.Equal(lines, want) {
		t.Errorf("followed %q, want %q", lines, want)
	}
	p.release("map")
	if err := follow.Wait(); err != nil {
		t.Errorf("the command did not end well with its job, while the run goes on: %v", err)
	}
}
