package process

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// identity names a process even after its pid has been used again.
type identity struct {
	pid     int
	started int64
}

// entry is one line of the list of all processes.
type entry struct {
	identity
	parent, group int
	zombie        bool
}

// hunt ends a set of processes and all their descendants.
type hunt struct {
	// list returns all processes, and isRoot picks those to begin with.
	list   func() ([]entry, error)
	isRoot func(entry) bool
	// The members of group, if set, are roots too. It is also sent KILL as a whole,
	// which no fork can outrun.
	group int
	// grace is the time from TERM to KILL.
	grace time.Duration
	// limit, if set, is how long to wait for a process that KILL does not end.
	limit time.Duration
	// seen keeps hold of a process whose parent dies first.
	seen map[identity]bool
}

// run returns once they are gone, but for those that we may not signal.
func (h *hunt) run() {
	h.seen = map[identity]bool{}
	start, pause := time.Now(), time.Millisecond
	signal := unix.SIGTERM
	// The list is not read in one instant, so one empty round proves too little.
	for emptyRounds := 0; emptyRounds < 2; {
		if h.limit > 0 && time.Since(start) > h.limit {
			return
		}
		all, err := h.list()
		if signal != unix.SIGKILL && time.Since(start) >= h.grace {
			signal, pause = unix.SIGKILL, time.Millisecond
		}
		// On a busy worker the number of an empty group soon names another command.
		if err == nil && !slices.ContainsFunc(all, func(e entry) bool { return e.group == h.group }) {
			h.group = 0
		}
		if signal == unix.SIGKILL && h.group != 0 {
			_ = unix.Kill(-h.group, signal)
		}
		if err == nil && h.strike(all, signal) == 0 {
			emptyRounds++
			pause = time.Millisecond
		} else {
			emptyRounds = 0
		}
		// TERM goes out once: what starts after it may be a handler's clean-up.
		if signal == unix.SIGTERM && err == nil && emptyRounds == 0 {
			signal = 0
		}
		time.Sleep(pause)
		pause = min(2*pause, 100*time.Millisecond)
	}
}

// strike signals the prey among all, and returns how many are alive.
func (h *hunt) strike(all []entry, signal unix.Signal) (alive int) {
	children := map[int][]entry{}
	var prey []entry
	for _, e := range all {
		if e.pid == self {
			continue
		}
		if h.seen[e.identity] || h.group != 0 && e.group == h.group || h.isRoot(e) {
			prey = append(prey, e)
		} else {
			children[e.parent] = append(children[e.parent], e)
		}
	}
	for i := 0; i < len(prey); i++ {
		e := prey[i]
		prey = append(prey, children[e.pid]...)
		h.seen[e.identity] = true
		err := unix.Kill(e.pid, signal)
		if signal == unix.SIGTERM {
			_ = unix.Kill(e.pid, unix.SIGCONT) // a stopped process cannot act on TERM
		}
		if !e.zombie && !errors.Is(err, unix.EPERM) {
			alive++
		}
	}
	return alive
}
