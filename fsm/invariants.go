package fsm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/btree"

	"github.com/titan/titan/spec"
)

// CheckInvariants reports the first way in which the state contradicts itself.
// It takes time and memory in proportion to the state, and changes nothing.
func (s *State) CheckInvariants() error {
	fresh := &State{header: s.header, records: s.records, generation: generations.Add(1)}
	fresh.tenants, fresh.runs, fresh.jobs = unshared(s.tenants), unshared(s.runs), unshared(s.jobs)
	if err := fresh.derive(); err != nil {
		return err
	}
	if err := s.compareIndexes(fresh); err != nil {
		return err
	}
	for _, t := range fresh.tenants.Values() {
		if kept, ok := s.tenants.Get(t.Name); !ok || kept.counts != t.counts || kept.dead != t.dead || kept.storeBytes != t.storeBytes {
			return fmt.Errorf("tenant %s: its totals do not add up", t.Name)
		}
	}
	for _, r := range s.runs.Values() {
		if err := s.checkRun(r, fresh); err != nil {
			return fmt.Errorf("run %s: %w", r.ID, err)
		}
	}
	return nil
}

func unshared[K cmp.Ordered, R any](table treeMap[K, *R]) treeMap[K, *R] {
	own := btree.NewMap[K, *R](degree)
	mapTree(table).Scan(func(key K, record *R) bool {
		own.Load(key, new(*record))
		return true
	})
	return own
}

func (s *State) compareIndexes(fresh *State) error {
	for _, index := range []struct {
		name string
		same bool
	}{
		{"run ids", sameMap(s.runIDs, fresh.runIDs)},
		{"runs by tenant", sameSet(s.tenantRuns, fresh.tenantRuns)},
		{"correlation ids", sameSet(s.correlations, fresh.correlations)},
		{"job ids", sameSet(s.jobIDs, fresh.jobIDs) && s.jobIDs.Len() == s.jobs.Len()},
		{"queued jobs", sameSet(s.queue, fresh.queue) && sameSet(s.heads, fresh.heads)},
		{"running attempts", sameMap(s.running, fresh.running) && sameSet(s.placements, fresh.placements)},
		{"timers", sameSet(s.timers, fresh.timers)},
		{"holds", sameMap(s.holders, fresh.holders) && sameSet(s.waiters, fresh.waiters)},
		{"ended runs", sameSet(s.ended, fresh.ended) && s.endedJobs == fresh.endedJobs && s.failedJobs == fresh.failedJobs},
		{"shipped files", sameMap(s.bundleUsers, fresh.bundleUsers) && s.bundleBytes == fresh.bundleBytes},
		{"tokens", sameMap(s.tokenHashes, fresh.tokenHashes)},
		{"request ids", sameMap(s.requestIDs, fresh.requestIDs)},
		{"open jobs", s.openJobs == fresh.openJobs},
		{"bytes and items", s.load == fresh.load},
		{"overdue runs", sameSet(s.overdue, fresh.overdue)},
		{"late services", sameSet(s.lateServices, fresh.lateServices)},
	} {
		if !index.same {
			return fmt.Errorf("the index of %s does not follow from the records", index.name)
		}
	}
	return nil
}

func sameSet[T comparable](a, b treeSet[T]) bool { return slices.Equal(a.Items(), b.Items()) }

func sameMap[K cmp.Ordered, V comparable](a, b treeMap[K, V]) bool {
	return slices.Equal(a.Keys(), b.Keys()) && slices.Equal(a.Values(), b.Values())
}

func (s *State) checkRun(r *run, fresh *State) error {
	derived := fresh.run(r.Number)
	switch {
	case r.counts != derived.counts || r.dead != derived.dead || r.load != derived.load || !slices.Equal(r.secrets, derived.secrets):
		return errors.New("its counts do not add up")
	case r.State.Ended() != (r.counts.open() == 0):
		return fmt.Errorf("it is %s with %d open jobs", r.State, r.counts.open())
	case r.State.Ended() && (r.State == spec.RunFailed) != (r.dead > 0 || r.Overdue):
		return fmt.Errorf("it is %s with %d dead letters", r.State, r.dead)
	}
	for j := range s.jobsOf(r) {
		if err := s.checkJob(r, j, fresh.job(r, j.Key.position())); err != nil {
			return fmt.Errorf("job %s (%s): %w", j.ID, j.Phase.state(), err)
		}
	}
	return nil
}

func (s *State) checkJob(r *run, j, derived *job) error {
	awaitsService := j.Phase == running && j.settings.Type == spec.TypeService && r.Service == nil
	switch {
	case j.unmet != derived.unmet || !slices.Equal(j.children, derived.children):
		return fmt.Errorf("it counts %d unmet parents and has %d, or its children are wrong", j.unmet, derived.unmet)
	case j.Phase == waiting && j.unmet == 0 && !r.held():
		return errors.New("it waits for nothing")
	case j.Phase != waiting && j.Phase != cancelled && j.unmet > 0:
		return errors.New("it went on before its parents had ended")
	case awaitsService && s.run(j.detail().Service) == nil:
		return errors.New("it waits for a service that is gone")
	case (j.Fence != 0) != (j.Phase == running && !awaitsService):
		return fmt.Errorf("it has fence %d", j.Fence)
	case j.Killing && j.Phase != running:
		return errors.New("it is being killed")
	}
	var fence uint64
	for _, a := range j.Attempts {
		if a.Fence <= fence || a.Fence > s.LastFence {
			return fmt.Errorf("attempt %d has fence %d, which is out of order", a.Number, a.Fence)
		}
		fence = a.Fence
		if j.settings.Type == spec.TypeService && r.Service == nil {
			continue // These are copies of its replicas' attempts.
		}
		if open := a.Outcome == ""; open != (a.Fence == j.Fence) || open && s.Worker(a.Worker) == nil {
			return fmt.Errorf("attempt %d is open without being current, or has no worker", a.Number)
		}
	}
	return nil
}
