package session

import (
	"slices"
	"time"
)

// Only the leader knows when a run is over, so the worker asks about each
// workspace that no attempt uses: soon at first, and then less often.
const (
	sweepInterval = time.Second
	maxAskWait    = 16 * time.Second
	maxAsked      = 50_000
)

type workspaces struct {
	all     map[uint64]*workspace
	sweepAt time.Time
	asking  []uint64
}

type workspace struct {
	users int
	askAt time.Time
	wait  time.Duration
}

func (w *workspaces) enter(id uint64) {
	if w.all[id] == nil {
		w.all[id] = &workspace{}
	}
	w.all[id].users++
}

func (w *workspaces) leave(id uint64, now time.Time) {
	space := w.all[id]
	if space.users--; space.users == 0 {
		space.askAt, space.wait = now, sweepInterval
		w.sweepAt = earlier(w.sweepAt, now.Add(sweepInterval))
	}
}

// release forgets the workspace and returns true, unless it is in use.
func (w *workspaces) release(id uint64) bool {
	if space := w.all[id]; space == nil || space.users > 0 {
		return false
	}
	delete(w.all, id)
	return true
}

func (w *workspaces) sweep(now time.Time) {
	if !due(w.sweepAt, now) {
		return
	}
	w.sweepAt, w.asking = time.Time{}, nil
	for id, space := range w.all {
		if space.users > 0 {
			continue
		}
		w.sweepAt = now.Add(sweepInterval)
		if due(space.askAt, now) {
			w.asking = append(w.asking, id)
		}
	}
	slices.Sort(w.asking)
	w.asking = w.asking[:min(len(w.asking), maxAsked)]
	for _, id := range w.asking {
		space := w.all[id]
		space.askAt, space.wait = now.Add(space.wait), min(2*space.wait, maxAskWait)
	}
}
