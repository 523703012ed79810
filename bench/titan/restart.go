package titan

import (
	"context"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// TimeRestart kills a follower and starts it again, without its index of the history if
// asked. It returns how long that took to be ready, and to list runs from its own replica.
func (c *Cluster) TimeRestart(ctx context.Context, withoutIndex bool) (ready, listing time.Duration, err error) {
	leader, err := c.Leader(ctx)
	if err != nil {
		return 0, 0, err
	}
	follower := (leader + 1) % servers
	// It is ready only after a heartbeat, so the kill must not keep step with those.
	time.Sleep(rand.N(250 * time.Millisecond))
	c.Kill(follower)
	if withoutIndex {
		if err := os.RemoveAll(filepath.Join(c.dir, serverName(follower), "history")); err != nil {
			return 0, 0, err
		}
	}
	began := time.Now()
	if err := c.startServer(follower); err != nil {
		return 0, 0, err
	}
	if err := c.awaitOK(ctx, follower, "/readyz"); err != nil {
		return 0, 0, err
	}
	ready = time.Since(began)
	if err := c.awaitOK(ctx, follower, "/v1/runs?stale=true"); err != nil {
		return 0, 0, err
	}
	return ready, time.Since(began), c.await(ctx, c.servers[follower], 0)
}

// awaitOK asks often enough to time what takes milliseconds.
func (c *Cluster) awaitOK(ctx context.Context, server int, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.addresses[server]+path, nil)
	for ; err == nil; err = ctx.Err() {
		if response, failed := http.DefaultClient.Do(request); failed == nil {
			_ = response.Body.Close() // only the status counts
			if response.StatusCode == http.StatusOK {
				return nil
			}
		}
		time.Sleep(2 * time.Millisecond)
	}
	return err
}
