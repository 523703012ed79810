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

// killer ends a set of processes and all their descendants.
type killer struct {
	// list returns all processes, and isRoot picks those to begin with.
	list   func() ([]entry, error)
	isRoot func(entry) bool
	// The processes of group, if set, are roots too. It is also sent KILL as a whole,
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
func (k *killer) run() {
	k.seen = map[identity]bool{}
	start, pause := time.Now(), time.Millisecond
	signal := unix.SIGTERM
	// The list is not read in one instant, so one empty round proves too little.
	for emptyRounds := 0; emptyRounds < 2; {
		if k.limit > 0 && time.Since(start) > k.limit {
			return
		}
		all, err := k.list()
		if signal != unix.SIGKILL && time.Since(start) >= k.grace {
			signal, pause = unix.SIGKILL, time.Millisecond
		}
		// On a busy worker the number of an empty group soon names another command.
		if err == nil && !slices.ContainsFunc(all, func(e entry) bool { return e.group == k.group }) {
			k.group = 0
		}
		if signal == unix.SIGKILL && k.group != 0 {
			_ = unix.Kill(-k.group, signal)
		}
		if err == nil && k.signalAll(all, signal) == 0 {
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

// signalAll signals the roots and their descendants among all, and returns how many are alive.
func (k *killer) signalAll(all []entry, signal unix.Signal) (alive int) {
	childrenOf := map[int][]entry{}
	var targets []entry
	for _, e := range all {
		if e.pid == self {
			continue
		}
		if k.seen[e.identity] || k.group != 0 && e.group == k.group || k.isRoot(e) {
			targets = append(targets, e)
		} else {
			childrenOf[e.parent] = append(childrenOf[e.parent], e)
		}
	}
	for i := 0; i < len(targets); i++ {
		e := targets[i]
		targets = append(targets, childrenOf[e.pid]...)
		k.seen[e.identity] = true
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
