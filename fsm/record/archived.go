package record

import "github.com/titan/titan/blob"

// ArchivedRun is all the records of an ended run, as a segment stores them.
type ArchivedRun struct {
	Run  *Run   `msgpack:"run"`
	Jobs []*Job `msgpack:"jobs"`
	Logs []Log  `msgpack:"logs,omitempty"`
}

// Retained is what an archived run keeps alive outside its segment. A run that needs
// nothing has none. It is replaced, never changed.
type Retained struct {
	Run uint64 `msgpack:"run"`
	// Key is the run's id, from Scoped.
	Key string `msgpack:"key"`
	// Files are its artifacts, and those packs of logs that were too large to copy.
	Files   []blob.Ref `msgpack:"files,omitempty"`
	Bundles []string   `msgpack:"bundles,omitempty"`
	// Services holds the keys of its stopped services, and Cached those of its entries in
	// the cache, which take CachedBytes.
	Services    []string  `msgpack:"services,omitempty"`
	Cached      []string  `msgpack:"cached,omitempty"`
	CachedBytes int       `msgpack:"cached_bytes,omitempty"`
	Logs        []LateLog `msgpack:"logs,omitempty"`
}

// LateLog is a span that arrived after its run was archived. Whether the attempt was
// that worker's is checked when the run is read.
type LateLog struct {
	Log    Log    `msgpack:"log"`
	Worker string `msgpack:"worker"`
}

// Audit is a line of the audit trail. It never changes.
type Audit struct {
	// Number counts the records without a gap.
	Number uint64 `msgpack:"number"`
	At     int64  `msgpack:"at"`
	By     string `msgpack:"by,omitempty"`
	// Tenant is empty for a change to the whole cluster.
	Tenant string `msgpack:"tenant,omitempty"`
	Action string `msgpack:"action"`
	Target string `msgpack:"target,omitempty"`
	Run    string `msgpack:"run,omitempty"`
	Detail string `msgpack:"detail,omitempty"`
}
