package fsm

// hold is a key that a run keeps from its start to its end. Holds carry a run's
// concurrency, a schedule's overlap, a backfill's parallelism and the turn of a
// service that replaces another.
type hold struct {
	Key string `msgpack:"key"`
	// Limit is zero for a hold that only counts its holders.
	Limit int `msgpack:"limit,omitempty"`
	// Turn marks a wait that the run's own schedule imposes, which does not count
	// against its deadline.
	Turn bool `msgpack:"turn,omitempty"`
	// Waiting is the reason that the run gives while it waits.
	Waiting string `msgpack:"waiting,omitempty"`
}

// Jobs and runs have keys of their own, so that a run cannot block its own jobs.
func jobHold(tenant, key string) string { return "job/" + scoped(tenant, key) }
func runHold(tenant, key string) string { return "run/" + scoped(tenant, key) }

func scheduleHold(key string) string { return "schedule/" + key }
func backfillHold(key string) string { return "backfill/" + key }
func serviceHold(key string) string  { return "service/" + key }

func (s *State) hasRoom(key string, limit int) bool {
	holders, _ := s.holders.Get(key)
	return limit == 0 || holders < limit
}

// acquire takes as many of a run's holds as it can. With all of them, the run starts.
func (s *State) acquire(r *run) {
	s.changeRun(r, func() {
		for r.held() && s.hasRoom(r.Holds[r.Acquired].Key, r.Holds[r.Acquired].Limit) {
			r.Acquired++
		}
		if r.Allowance > 0 && r.Deadline == 0 && (!r.held() || !r.Holds[r.Acquired].Turn) {
			r.Deadline = s.after(r.Allowance)
		}
	})
	if r.held() {
		return
	}
	for j := range s.jobsOf(r) {
		if j.Phase == waiting && j.unmet == 0 {
			s.unblocked = append(s.unblocked, j.Key)
		}
	}
}

// wake passes a released key on to the runs that have waited longest.
func (s *State) wake(key string) {
	for {
		first, ok := firstFrom(s.waiters, member{group: key})
		if !ok || first.group != key {
			return
		}
		if r := s.run(first.run); !s.hasRoom(key, r.Holds[r.Acquired].Limit) {
			return
		}
		s.acquire(s.editRun(first.run))
	}
}
