package display

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/spec"
)

// Stats writes the totals of a workflow's runs, and a table of its jobs.
func Stats(w io.Writer, s spec.WorkflowStats) error {
	fields := []string{"Workflow", s.Workflow, "Since", Time(s.Since), "Until", Time(s.Until)}
	if s.Runs == 0 {
		return Fields(w, append(fields, "Runs", "0")...)
	}
	// Rounding down keeps one failure in many from showing as 100%.
	rate := math.Floor(float64(s.Completed)*1000/float64(s.Runs)) / 10
	fields = append(fields, "Runs", fmt.Sprintf("%d (%d completed, %d failed, %d cancelled)", s.Runs, s.Completed, s.Failed, s.Cancelled),
		"Success rate", fmt.Sprintf("%g%%", rate))
	if s.Completed > 0 {
		fields = append(fields, "Time to complete", fmt.Sprintf("p50 %s, p95 %s", seconds(s.P50Seconds), seconds(s.P95Seconds)))
	}
	if err := Fields(w, fields...); err != nil || len(s.Jobs) == 0 {
		return err
	}
	fmt.Fprintln(w)
	return Table(w, "JOB RUNS FAILED RETRIES P50 P95 QUEUE-P50 QUEUE-P95", s.Jobs, func(j spec.JobStats) []string {
		return []string{
			j.ID, strconv.Itoa(j.Runs), strconv.Itoa(j.Failed), strconv.Itoa(j.Retries),
			seconds(j.P50Seconds), seconds(j.P95Seconds), seconds(j.QueueP50Seconds), seconds(j.QueueP95Seconds),
		}
	})
}

// Explanation writes where the time of a run went, and a table of its critical path.
func Explanation(w io.Writer, e spec.RunExplanation) error {
	share := func(part float64) string {
		if e.Seconds == 0 {
			return ""
		}
		return fmt.Sprintf("%s (%.0f%%)", seconds(part), 100*part/e.Seconds)
	}
	err := Fields(w, "Run", e.Run, "State", string(e.State), "Time", seconds(e.Seconds),
		"Waiting", share(e.WaitingSeconds), "Queued", share(e.QueuedSeconds), "Running", share(e.RunningSeconds))
	if err != nil || len(e.Path) == 0 {
		return err
	}
	fmt.Fprintln(w)
	return Table(w, "JOB STATE ATTEMPTS WORKER WAITING QUEUED RUNNING WAITED-FOR", e.Path, func(p spec.PathStep) []string {
		return []string{
			p.Job, string(p.State), strconv.Itoa(p.Attempts), p.Worker,
			seconds(p.WaitingSeconds), seconds(p.QueuedSeconds), seconds(p.RunningSeconds), strings.Join(p.WaitingFor, ", "),
		}
	})
}

func seconds(s float64) string { return rounded(time.Duration(s * float64(time.Second))) }
