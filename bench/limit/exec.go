// Package limit measures the two costs that no replicated job runner avoids:
// starting a process, and committing an entry.
package limit

import (
	"context"
	"os/exec"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Exec returns how long os/exec takes to run a program n times, so many at once.
func Exec(ctx context.Context, program string, n, slots int) (time.Duration, error) {
	var started atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for range slots {
		group.Go(func() error {
			for ctx.Err() == nil && started.Add(1) <= int64(n) {
				if err := exec.Command(program).Run(); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return time.Since(start), err
}
