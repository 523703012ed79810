package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// firingsOf returns a schedule's history, oldest first.
func firingsOf(c *testcluster.Cluster, schedule string, flags ...string) []spec.Firing {
	var firings []spec.Firing
	c.JSON(&firings, append([]string{"schedule", "history", schedule, "--limit", "1000"}, flags...)...)
	slices.Reverse(firings)
	return firings
}

func TestScheduleFiresEverySecondThroughTwentyLeaderKills(t *testing.T) {
	t.Parallel()
	// A worker that a busy machine starved would be lost, and its commands run again.
	c := testcluster.New(t, testcluster.Options{Servers: 3, Workers: 1, ServerArgs: []string{"--worker-timeout", "2m"}})
	for i, zone := range []string{"Pacific/Kiritimati", "America/Los_Angeles", "Asia/Kathmandu"} {
		c.Servers[i].Env = []string{"TZ=" + zone}
		c.Servers[i].Start()
	}
	c.Workers[0].Start()
	c.WaitHealthy()
	ledger := filepath.Join(c.Dir, "ledger")
	c.MustCLI("schedule", "create", "tick", "--cron", "* * * * * *", "--",
		"sh", "-c", `echo "$TITAN_RUN $TITAN_SCHEDULED_AT" >> "$0"`, ledger)
	api := c.Client()
	firedPast := func(instant time.Time) {
		testcluster.Eventually(t, "a firing", func() error {
			status, err := api.Schedule(t.Context(), "tick")
			if err == nil && (status.Last == nil || status.Last.ScheduledAt.Before(instant)) {
				err = fmt.Errorf("the last is %+v", status.Last)
			}
			return err
		})
	}
	firedPast(time.Time{})
	for range 20 {
		killed := c.KillLeader()
		c.Leader()
		killed.Start()
		killed.WaitReady()
	}
	firedPast(time.Now())
	c.MustCLI("schedule", "pause", "tick")

	firings := firingsOf(c, "tick")
	var want []string
	for i, firing := range firings {
		instant := firings[0].ScheduledAt.Add(time.Duration(i) * time.Second).UTC()
		run := fmt.Sprintf("tick@%d", instant.Unix())
		if !firing.ScheduledAt.Equal(instant) || firing.State != spec.FiringFired || firing.Run != run {
			t.Fatalf("firing %d is %+v, want run %s", i, firing, run)
		}
		if status, err := api.WaitRun(t.Context(), run); err != nil || status.State != spec.RunCompleted {
			t.Fatalf("run %s is %s: %v", run, status.State, err)
		}
		want = append(want, run+" "+instant.Format(time.RFC3339))
	}
	written, err := os.ReadFile(ledger)
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Split(strings.TrimSpace(string(written)), "\n")
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the commands that ran are\n%s\nwant one for each of\n%s", written, strings.Join(want, "\n"))
	}
	c.WaitConverged()
	t.Logf("%d seconds, one run each", len(firings))
}
