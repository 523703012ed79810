package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/internal/scrape"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// session is one scenario's use of a cluster.
type session struct {
	client      *client.Client
	program     string
	requirement []string
	notes       io.Writer

	// slots are those of the workers that fit the jobs.
	slots int
	// jobs counts those that ran to their end.
	jobs int
	open []string
}

// observe runs a scenario, and adds what the leader counted meanwhile.
func (s *session) observe(ctx context.Context, measure scenario) (report, error) {
	status, err := s.client.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range status.Workers {
		if s.fits(w) {
			s.slots += w.Slots
		}
	}
	before, errBefore := s.leaderCounts(ctx, status)
	result, err := measure(ctx, s)
	if err != nil {
		return nil, err
	}
	after, errAfter := s.leaderCounts(ctx, status)
	if errBefore != nil || errAfter != nil {
		fmt.Fprintf(s.notes, "commits and elections are not counted: %v\n", errors.Join(errBefore, errAfter))
		return result, nil
	}
	commits, elections := after[0]-before[0], after[1]-before[1]
	// After an election the commits are another server's to count.
	if elections == 0 && s.jobs > 0 {
		result = append(result, figure{"commits", commits}, figure{"commits_per_job", commits / float64(s.jobs)})
	}
	return append(result, figure{"elections", elections}), nil
}

func (s *session) fits(w spec.WorkerStatus) bool {
	named := false
	for _, tag := range s.requirement {
		if tag = strings.ToLower(tag); slices.Contains(w.Tags, tag) {
			named = true
		} else if tag != "general" {
			return false
		}
	}
	return w.State == spec.WorkerReady && (named || !w.Exclusive)
}

// leaderCounts returns the commits and the term of the server that led at first.
func (s *session) leaderCounts(ctx context.Context, status spec.ClusterStatus) ([]float64, error) {
	i := slices.IndexFunc(status.Servers, func(server spec.ServerStatus) bool { return server.Name == status.Leader })
	if i < 0 {
		return nil, errors.New("there is no leader")
	}
	text, err := s.client.Metrics(ctx, status.Servers[i].Address)
	if err != nil {
		return nil, err
	}
	return scrape.Values(text, "titan_commits_total", "titan_raft_term")
}

func (s *session) submit(ctx context.Context, jobs []spec.Job) (string, error) {
	id := "bench-" + client.NewRunID()
	s.open = append(s.open, id)
	w := &spec.Workflow{Name: "bench", Defaults: &spec.JobOptions{Requirement: s.requirement}, Jobs: jobs}
	_, err := s.client.Submit(ctx, spec.Submission{ID: id, Workflow: w})
	return id, err
}

// complete submits a run for each list of jobs, and waits for them all. It
// returns the time from before the first request, and the last run.
func (s *session) complete(ctx context.Context, runs ...[]spec.Job) (time.Duration, spec.RunStatus, error) {
	var status spec.RunStatus
	if s.slots == 0 {
		return 0, status, errors.New("no worker would take the jobs: start one, name its tags with --requirement, or use --simulate")
	}
	start := time.Now()
	for _, jobs := range runs {
		if _, err := s.submit(ctx, jobs); err != nil {
			return 0, status, err
		}
	}
	for ; len(s.open) > 0; s.open = s.open[1:] {
		var err error
		if status, err = s.client.WaitRun(ctx, s.open[0]); err != nil {
			return 0, status, err
		}
		if status.State != spec.RunCompleted {
			return 0, status, fmt.Errorf("run %s ended %s, so nothing was measured: see titan run status %[1]s", status.ID, status.State)
		}
		s.jobs += status.Counts[spec.JobCompleted]
	}
	return time.Since(start), status, nil
}

func (s *session) cancelOpenRuns(ctx context.Context) {
	for _, id := range s.open {
		_, err := s.client.Cancel(ctx, id, "")
		if code := client.Code(err); err != nil && code != spec.CodeNotFound && code != spec.CodeConflict {
			fmt.Fprintf(s.notes, "run %s may still be running: %v\n", id, err)
		}
	}
	s.open = nil
}
