package record

import (
	"math"
	"slices"

	"github.com/titan/titan/execution"
)

// Worker is one process of a worker that the leader has admitted. It is
// replaced, never changed.
type Worker struct {
	Name     string `msgpack:"name"`
	Instance string `msgpack:"instance"`
	// Folder and Boot tell a restart from a second worker of the same name.
	Folder    string   `msgpack:"folder"`
	Boot      uint64   `msgpack:"boot"`
	Address   string   `msgpack:"address"`
	Tags      []string `msgpack:"tags,omitempty"`
	Exclusive bool     `msgpack:"exclusive,omitempty"`
	Tenant    string   `msgpack:"tenant,omitempty"`
	Slots     int      `msgpack:"slots"`
	Release   string   `msgpack:"release,omitempty"`
	JoinedAt  int64    `msgpack:"joined_at,omitempty"`
	Draining  bool     `msgpack:"draining,omitempty"`
	// Capabilities name the options of a job that it understands.
	Capabilities []string `msgpack:"capabilities,omitempty" format:"2"`
	// Resources are what it offers beside its slots.
	Resources execution.Resources `msgpack:"resources,omitempty" format:"2"`
	// The next four are for people, as in a spec.WorkerStatus.
	Cgroups          string `msgpack:"cgroups,omitempty" format:"2"`
	ContainerRuntime string `msgpack:"container_runtime,omitempty" format:"2"`
	Upgrades         int    `msgpack:"upgrades,omitempty" format:"2"`
	UpgradeError     string `msgpack:"upgrade_error,omitempty" format:"2"`
	// OwnCertificate says that it joined with one that binds its name.
	OwnCertificate bool `msgpack:"own_certificate,omitempty" format:"2"`
	// Cordoned repeats the WorkerRule of its name.
	Cordoned bool `msgpack:"cordoned,omitempty" format:"2"`
	// DrainUntil is when a drain that has a timeout of its own kills the jobs, or Never.
	DrainUntil int64 `msgpack:"drain_until,omitempty" format:"2"`
	// JoinedAfter is the last fence before it joined. Unlike JoinedAt, it tells this
	// process's attempts from those of an earlier one whatever the leaders' clocks say.
	JoinedAfter uint64 `msgpack:"joined_after,omitempty" format:"2"`
}

// Never is a time that does not come.
const Never = math.MaxInt64

// WorkerRule is what an admin has said of a name. It outlasts the workers of that name,
// and is replaced, never changed.
type WorkerRule struct {
	Name     string `msgpack:"name"`
	Cordoned bool   `msgpack:"cordoned,omitempty"`
	// RevokedAt voids the certificates of this name that were issued until then.
	RevokedAt int64 `msgpack:"revoked_at,omitempty"`
}

// Pause keeps all attempts from starting.
type Pause struct {
	By string `msgpack:"by,omitempty"`
	At int64  `msgpack:"at"`
}

// Requirements are what decides which workers fit a job.
type Requirements struct {
	Tenant             string
	Tags, Capabilities []string
	Resources          execution.Resources
}

// Fits reports whether the worker takes jobs with the requirements, once it has the room.
func (w *Worker) Fits(r Requirements) bool {
	return !w.Draining && !w.Cordoned && (!w.Exclusive || len(r.Tags) > 0) && w.Serves(r.Tenant) && w.Offers(r)
}

// Serves reports whether the worker is shared, or the tenant's own.
func (w *Worker) Serves(tenant string) bool { return w.Tenant == "" || w.Tenant == tenant }

// Offers reports whether the worker has the tags, the capabilities and the resources.
func (w *Worker) Offers(r Requirements) bool {
	return HasAll(w.Tags, r.Tags) && w.Understands(r.Capabilities) && w.Resources.Covers(r.Resources)
}

// Understands reports whether the worker has the capabilities.
func (w *Worker) Understands(capabilities []string) bool { return HasAll(w.Capabilities, capabilities) }

// HasAll reports whether have includes each of wanted.
func HasAll(have, wanted []string) bool {
	for _, name := range wanted {
		if !slices.Contains(have, name) {
			return false
		}
	}
	return true
}
