package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

const (
	// logLag is how much of a log a worker may take with it.
	logLag = 5 * time.Second
	// recovery is added to that after a fault, for connections to time out and be made anew.
	recovery = 10 * time.Second
)

// sparesStore names the faults under which every worker can still reach the store.
var sparesStore = []string{"kill-follower", "snapshot-follower", "damage-blobs", "delete-blobs", "clock-offsets", "clock-jumps"}

// logs holds each log against the lines that its attempt noted as printed. Its promise
// is one of time, so this checker alone reads the ledger's ticks as a clock.
func logs(e *evidence, v *Verdict) {
	for _, p := range e.Pipelines {
		for _, job := range p.Run.Jobs {
			for _, a := range job.Attempts {
				name := fmt.Sprintf("the log of %s/%s (fence %d, %s on %s)", p.Run.ID, job.ID, a.Fence, a.Outcome, a.Worker)
				switch i := slices.IndexFunc(p.Logs, func(l history.Log) bool { return l.Fence == a.Fence }); {
				case p.Pruned:
				case i < 0:
					v.violate("%s was never read", name)
				case p.Logs[i].Error != "":
					v.violate("%s cannot be read: %s", name, p.Logs[i].Error)
				default:
					v.Examined++
					if fault := faultOfLog(e, a, p.Logs[i]); fault != "" {
						v.violate("%s %s", name, fault)
					}
				}
			}
		}
	}
}

func faultOfLog(e *evidence, a spec.Attempt, log history.Log) string {
	var numbers []int
	for line := range strings.Lines(log.Text) {
		var number int
		var fence uint64
		switch _, err := fmt.Sscanf(line, "line %d of %d:", &number, &fence); {
		case err != nil: // a note of Titan's, or a part of a line beside a gap
		case fence != a.Fence:
			return fmt.Sprintf("has a line of fence %d", fence)
		case len(numbers) > 0 && number <= numbers[len(numbers)-1]:
			return fmt.Sprintf("has line %d after line %d", number, numbers[len(numbers)-1])
		default:
			numbers = append(numbers, number)
		}
	}
	for _, note := range e.notes[a.Fence] {
		number, _ := strconv.Atoi(note.Value)
		switch {
		case note.Subject != history.Printed || slices.Contains(numbers, number):
		case log.Complete:
			return fmt.Sprintf("says that it is complete, and lacks line %d", number)
		case !mayBeLost(e, a, note.At):
			return fmt.Sprintf("lacks line %d, which was printed at %s and had time to be stored", number, note.At)
		}
	}
	if notes := e.notes[a.Fence]; !log.Complete && a.Outcome == spec.OutcomeCompleted && len(notes) > 0 && !mayBeLost(e, a, notes[len(notes)-1].At) {
		return "says that it is not complete, though it had time to be stored"
	}
	return ""
}

// mayBeLost reports whether a fault took what an attempt printed at some time, before its
// worker had been able to store it for long enough. That takes a wipe, unless the
// attempt was itself cut short or the worker may have come back as the first release.
func mayBeLost(e *evidence, a spec.Attempt, printed time.Duration) bool {
	outages := storeOutages(e, a.Worker)
	return slices.ContainsFunc(e.Faults, func(f history.Fault) bool {
		if !slices.Contains(f.Silenced, a.Worker) || f.To < printed || f.Name != "wipe-worker" && !cutShort(a) && e.Releases == nil {
			return false
		}
		needed := logLag
		if slices.ContainsFunc(outages, history.Span{From: printed - recovery, To: f.From - 1}.Overlaps) {
			needed += recovery
		}
		return timeOutside(history.Span{From: printed, To: f.From}, outages) < needed
	})
}

// storeOutages returns the spans in which a worker may have been unable to store, by start.
func storeOutages(e *evidence, worker string) []history.Span {
	outages := slices.Clone(e.Stalls)
	for _, f := range e.Faults {
		if slices.Contains(f.Silenced, worker) || len(f.Silenced) == 0 && !slices.Contains(sparesStore, f.Name) {
			outages = append(outages, f.Span)
		}
	}
	// A busy machine has elections of its own. The first entry is the cluster's start.
	for i := 1; i < len(e.Leaders); i++ {
		outage := history.Span{From: e.Leaders[i].At - history.StallThreshold, To: e.Leaders[i].At}
		if e.Leaders[i-1].Name == "" {
			outage.From = e.Leaders[i-1].At
		}
		outages = append(outages, outage)
	}
	slices.SortFunc(outages, func(a, b history.Span) int { return int(a.From - b.From) })
	return outages
}

// timeOutside returns how much of a span none of the others, which are in order, covers.
func timeOutside(span history.Span, others []history.Span) (total time.Duration) {
	for _, other := range others {
		total += max(0, min(other.From, span.To)-span.From)
		span.From = max(span.From, other.To)
	}
	return total + max(0, span.To-span.From)
}
