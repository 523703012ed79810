package record

import "slices"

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
}

// Requirements are what decides which workers fit a job.
type Requirements struct {
	Tenant             string
	Tags, Capabilities []string
}

// Fits reports whether the worker takes jobs with the requirements.
func (w *Worker) Fits(r Requirements) bool {
	return !w.Draining && (!w.Exclusive || len(r.Tags) > 0) && w.Serves(r.Tenant) && w.Offers(r)
}

// Serves reports whether the worker is shared, or the tenant's own.
func (w *Worker) Serves(tenant string) bool { return w.Tenant == "" || w.Tenant == tenant }

// Offers reports whether the worker has the tags and the capabilities.
func (w *Worker) Offers(r Requirements) bool {
	return hasAll(w.Tags, r.Tags) && w.Understands(r.Capabilities)
}

// Understands reports whether the worker has the capabilities.
func (w *Worker) Understands(capabilities []string) bool { return hasAll(w.Capabilities, capabilities) }

func hasAll(have, wanted []string) bool {
	for _, name := range wanted {
		if !slices.Contains(have, name) {
			return false
		}
	}
	return true
}
