package nemesis

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// deleteIndex takes the database alone, or its whole folder.
func deleteIndex(r *round) {
	r.spoilIndex(func(path string) error {
		if r.rand.IntN(2) == 0 {
			return os.RemoveAll(filepath.Dir(path))
		}
		return os.Remove(path)
	})
}

// damageIndex harms the database, its write-ahead log or both. The log has the newest
// pages, and all of them while the index is small.
func damageIndex(r *round) {
	r.spoilIndex(func(path string) error {
		both := []string{path, path + "-wal"}
		for _, file := range [][]string{both[:1], both[1:], both}[r.rand.IntN(3)] {
			if err := r.damage(file, 4096); err != nil {
				return err
			}
		}
		return nil
	})
}

// spoilIndex harms that of one server, which is running, killed or has stopped in good order.
// Lists then meet the damage, and the rebuilding.
func (r *round) spoilIndex(spoil func(path string) error) {
	victim := r.minority()[0]
	if _, err := os.Stat(victim.IndexPath()); err != nil {
		return
	}
	r.strike(victim)
	switch r.rand.IntN(4) {
	case 0:
		victim.Kill()
	case 1:
		r.stop(victim)
	}
	_ = spoil(victim.IndexPath()) // a server may delete either file at any moment
	victim.Start()
	ctx, cancel := context.WithTimeout(r.ctx, r.between(time.Second, 2*time.Second))
	defer cancel()
	r.Clients.ListFrom(ctx, r.rand, victim)
}
