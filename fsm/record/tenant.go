package record

import "github.com/titan/titan/spec"

// Tenant holds the settings and the totals of one name space.
type Tenant struct {
	Name string `msgpack:"name"`
	// Ended counts the jobs that have ever ended.
	Ended uint64 `msgpack:"ended,omitempty"`
	// RequireSecretList gives a run without a list of secrets the empty one.
	RequireSecretList bool `msgpack:"require_secret_list,omitempty" format:"2"`
	// MaxStateBytes, unless zero, limits OpenBytes.
	MaxStateBytes int64 `msgpack:"max_state_bytes,omitempty" format:"2"`

	Totals     `msgpack:"-"`
	Generation uint64 `msgpack:"-"`
}

// Totals follow from a tenant's records.
type Totals struct {
	// Counts and Dead are of the jobs in memory, and the next two of the archived ones.
	Counts       Counts
	Dead         int
	Archived     [len(phases)]int
	ArchivedDead int
	StoreBytes   int
	// OpenBytes covers its open runs and named workflows.
	OpenBytes int
}

// ByState counts all jobs that are kept, and leaves out the states that none is in.
func (t *Totals) ByState() map[spec.JobState]int {
	states := t.Counts.ByState()
	for p, n := range t.Archived {
		if n > 0 {
			states[phases[p].state] += n
		}
	}
	return states
}

// Value is an entry of a tenant's store.
type Value struct {
	Key       string `msgpack:"key"`
	Value     string `msgpack:"value"`
	Revision  uint64 `msgpack:"revision"`
	ExpiresAt int64  `msgpack:"expires_at,omitempty"`
}
