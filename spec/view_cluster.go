package spec

import "time"

// ClusterStatus describes the servers and workers.
type ClusterStatus struct {
	ID string `json:"id"`
	// Leader is the leader's name, or empty while there is none.
	Leader string `json:"leader"`
	// Tolerance is how many more servers can fail without losing the majority.
	Tolerance int `json:"tolerance"`
	// Format is the format in force. Every server supports it.
	Format  int            `json:"format"`
	Servers []ServerStatus `json:"servers"`
	Workers []WorkerStatus `json:"workers"`
}

// ServerStatus describes one server.
type ServerStatus struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Address is the host and port of its HTTP API.
	Address string `json:"address"`
	// Role is "leader", "follower" or "non-voter".
	Role    string `json:"role"`
	Healthy bool   `json:"healthy"`
	// Lag is how many log entries it is behind the leader.
	Lag     uint64 `json:"lag"`
	Version string `json:"version"`
	// Format is the newest that it supports, or zero if that is not known.
	Format int `json:"format,omitempty"`
	// Disk says why it cannot write to its disk, and is empty while it can.
	Disk string `json:"disk,omitempty"`
}

// FormatUpgrade says what an upgrade of the cluster did, or on a dry run would do.
// From equals To if there was nothing to do.
type FormatUpgrade struct {
	From   int  `json:"from"`
	To     int  `json:"to"`
	DryRun bool `json:"dry_run,omitempty"`
}

// WorkerStatus describes one worker.
type WorkerStatus struct {
	Name      string      `json:"name"`
	State     WorkerState `json:"state"`
	Address   string      `json:"address"`
	Tags      []string    `json:"tags"`
	Exclusive bool        `json:"exclusive,omitempty"`
	Tenant    string      `json:"tenant,omitempty"`
	Slots     int         `json:"slots"`
	Running   int         `json:"running"`
	Version   string      `json:"version"`
	JoinedAt  time.Time   `json:"joined_at"`
	// Reason says why it cannot start jobs, if it cannot.
	Reason string `json:"reason,omitempty"`
	// DrainTimeout is how long a drain lets its running jobs go on. It is nil
	// unless the worker has told the leader.
	DrainTimeout *Duration `json:"drain_timeout,omitempty"`
}

// Summary counts a tenant's jobs.
type Summary struct {
	// Counts covers the runs that are still kept.
	Counts      map[JobState]int `json:"counts"`
	DeadLetters int              `json:"dead_letters"`
	// Ended is the number of jobs that have ever ended. Its rate is the
	// tenant's throughput.
	Ended uint64 `json:"ended"`
}

// StateHash lets replicas be compared: equal indexes must have equal hashes.
type StateHash struct {
	Index uint64 `json:"index"`
	Hash  string `json:"hash"`
}
